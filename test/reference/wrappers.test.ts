import { describe, expect, test } from "vitest";
import { Box, VecFrameStack, VecNormalize } from "steady-rl/vec-env";
import { camelCased, expectNear, readReference } from "../support/reference.js";
import { referenceVecEnv } from "../support/replay-env.js";

/** SB3 takes each batch's moments in float32, and we in float64. */
const expectClose = (actual, expected) =>
  expectNear(actual, expected, { absolute: 1e-4, relative: 1e-4 });

describe("VecNormalize against SB3", () => {
  test.each(readReference("vec-normalize").cases)("$name", async (reference) => {
    const [numEnvs, ...shape] = reference.reset.input.shape;
    const options = camelCased(reference.options);
    const space = new Box({ low: -Infinity, high: Infinity, shape });
    const env = new VecNormalize(referenceVecEnv(space, reference), options);
    const expectStatistics = ({ obsRms, retRms, returns }) => {
      if (options.normObs) {
        expectClose(env.obsRms.mean, obsRms.mean.data);
        expectClose(env.obsRms.var, obsRms.var.data);
        expect(env.obsRms.count).toBeCloseTo(obsRms.count, 6);
      }
      expectClose([env.retRms.mean[0], env.retRms.var[0]], [retRms.mean, retRms.var]);
      expect(env.retRms.count).toBeCloseTo(retRms.count, 6);
      expectClose(env.returns, returns.data);
    };

    expectStatistics(reference.initialStatistics);
    expectClose((await env.reset()).data, reference.reset.output.data);
    expectStatistics(reference.reset.statistics);
    for (const { training, output, statistics } of reference.steps) {
      env.training = training;
      const { observations, rewards, infos } = await env.step(Array(numEnvs).fill(0));
      expectClose(observations.data, output.observations.data);
      expectClose(rewards, output.rewards.data);
      output.finalObservations.forEach((final, i) => {
        expectClose(infos[i].terminalObservation ?? [], final?.data ?? []);
      });
      expectStatistics(statistics);
    }
  });
});

describe("VecFrameStack against SB3", () => {
  test.each(readReference("frame-stack").cases)("$name", async (reference) => {
    const { nStack, channelsOrder, dtype, observationShape: shape } = reference;
    const space = new Box({ low: 0, high: 255, shape, dtype });
    const env = new VecFrameStack(referenceVecEnv(space, reference), nStack, { channelsOrder });
    const expectSame = (actual, tensor) =>
      expect(actual && [...actual]).toEqual(tensor?.data.map(Math.fround));

    expect(env.observationSpace.shape).toEqual(reference.stackedShape);
    expectSame((await env.reset()).data, reference.reset.output);
    for (const { output } of reference.steps) {
      const { observations, infos } = await env.step(Array(env.numEnvs).fill(0));
      expectSame(observations.data, output.observations);
      output.finalObservations.forEach((final, i) =>
        expectSame(infos[i].terminalObservation, final),
      );
    }
  });
});
