import { describe, expect, test } from "vitest";
import {
  Batch,
  Box,
  CheckpointError,
  Dict,
  Discrete,
  SpaceError,
  UsageError,
} from "steady-rl/vec-env";
import { VecCheckNan, VecFrameStack, VecNormalize, VecObservationWrapper } from "steady-rl/vec-env";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { adaptEnv, preprocessingOf } from "../../../vec-env/wrappers/vec/preprocessing-chain.js";
import { rawView } from "../../../vec-env/wrappers/vec/raw-view.js";
import { vecLayersOf } from "../../../vec-env/wrappers/vec/transform-layers.js";
import { plain, replayVecEnv } from "../../support/replay-env.js";
import { NUMBER } from "../../support/tasks.js";

const SPACE = new Dict({ x: new Box({ low: -99, high: 99, shape: [2] }), turn: new Discrete(2) });
// A frame of zeros starts one episode: it must not be taken for the stack's padding.
const frames = (...values) => values.map((x) => ({ x: [x, -2 * x], turn: x % 2 }));
const bareEnv = () =>
  replayVecEnv(SPACE, [[frames(0, 4, 7), frames(3, 1)], [frames(5, 6, 2, 8, 9)]]);

const normalize = (env) => new VecNormalize(env);
const stack = (env) => new VecFrameStack(env, 3);
const CHAINS = {
  bare: (env) => env,
  normalised: normalize,
  stacked: stack,
  "normalised, then stacked": (env) => stack(new VecCheckNan(normalize(env))),
  "stacked, then normalised": (env) => new VecCheckNan(normalize(stack(env))),
};

/** What comes out of `env` in a reset and nine steps. */
async function play(env) {
  const [batches, terminals] = [[await env.reset()], []];
  for (let step = 0; step < 9; step++) {
    const { observations, infos } = await env.step([0, 0]);
    batches.push(observations);
    terminals.push(
      ...infos.flatMap((info) => (info.terminalObservation ? [info.terminalObservation] : [])),
    );
  }
  return { batches, terminals };
}

function freeze(env) {
  for (const layer of vecLayersOf(env)) if (layer instanceof VecNormalize) layer.training = false;
  return env;
}

/** A saved and restored Preprocessing, and what the same wrappers give with its statistics. */
async function trained(chain) {
  const env = chain(bareEnv());
  await play(env);
  const preprocessing = Preprocessing.restore(preprocessingOf(freeze(env)).save());
  const fresh = freeze(chain(bareEnv()));
  const statistics = preprocessing.normalizer?.getStatistics();
  if (statistics) preprocessingOf(fresh).normalizer.setStatistics(statistics);
  return { preprocessing, expected: await play(fresh) };
}

describe.each(Object.entries(CHAINS))("%s", (name, chain) => {
  test("a stream of raw observations gives what the wrappers give", async () => {
    const { preprocessing, expected } = await trained(chain);
    const { batches } = await play(bareEnv());
    const [forBatches, forRows] = [preprocessing.stream(), preprocessing.stream()];
    batches.forEach((batch, t) => {
      expect(plain(forBatches.next(batch))).toEqual(plain(expected.batches[t]));
      if (batch.episodeStarts[0]) forRows.reset();
      expect(plain(forRows.next(plain(batch.at(0))))).toEqual(plain(expected.batches[t].at(0)));
    });
  });

  test("what another normaliser gave is normalised once, by our own statistics", async () => {
    const { preprocessing, expected } = await trained(chain);
    const { batches, terminals } = await play(chain(bareEnv()));
    const stream = preprocessing.stream();
    batches.forEach((batch, t) => {
      const wanted = plain(expected.batches[t]);
      expect(plain(preprocessing.apply(batch))).toEqual(wanted);
      expect(plain(stream.next(batch))).toEqual(wanted);
      expect(plain([...batch].map((row) => preprocessing.apply(row)))).toEqual(wanted);
      const swapped = Batch.from(batch.space, [batch.at(1), batch.at(0)]);
      expect(plain(preprocessing.apply(swapped))).toEqual(wanted.toReversed());
    });
    expect(plain(terminals.map((row) => preprocessing.apply(row)))).toEqual(
      plain(expected.terminals),
    );
  });

  test("the raw view is the bare env, and teaches the normaliser nothing", async () => {
    const env = chain(bareEnv());
    const before = preprocessingOf(env).save();
    const view = rawView(env);
    expect(plain(await play(view))).toEqual(plain(await play(bareEnv())));
    expect([...(await view.step([0, 0])).rewards]).toEqual([1, 1]);
    expect(preprocessingOf(env).save()).toEqual(before);
  });

  const fitting = Object.keys(CHAINS).filter((other) =>
    ["normalised", "stacked"].every((word) => name.includes(word) || !other.includes(word)),
  );
  test.each(fitting)("an env that is %s is made to match", async (other) => {
    const { preprocessing, expected } = await trained(chain);
    const adapted = adaptEnv(freeze(CHAINS[other](bareEnv())), preprocessing);
    expect(adapted.env.observationSpace.equals(preprocessing.outputSpace)).toBe(true);
    expect(plain(await play(adapted.env))).toEqual(plain(expected));
    expect(adapted.preprocessing.save()).toEqual(preprocessing.save());
    expect(adaptEnv(adapted.env, adapted.preprocessing).env).toBe(adapted.env);
  });
});

test("in a plain stack, zeros at the old end are padding", () => {
  const inner = new VecNormalize(replayVecEnv(NUMBER, [[[0, 1]]]));
  inner.obsRms.set({ mean: [2], var: [4] });
  expect(plain(preprocessingOf(stack(inner)).apply([0, 6, 0]))).toEqual([0, 2, -1]);
});

test("a second model on an env leaves the first one's statistics alone", async () => {
  const env = normalize(bareEnv());
  const first = adaptEnv(env, preprocessingOf(env)).preprocessing;
  await play(env);
  const saved = first.save();
  const second = adaptEnv(env, preprocessingOf(env)).preprocessing;
  await play(env);
  expect(first.save()).toEqual(saved);
  expect(second.save()).not.toEqual(saved);
});

test("envs that a model would misread are refused", () => {
  class Same extends VecObservationWrapper {
    observation = (observation) => observation;
  }
  const stacked = preprocessingOf(stack(bareEnv()));
  expect(() => adaptEnv(normalize(bareEnv()), stacked)).toThrow(UsageError);
  expect(() => adaptEnv(new VecFrameStack(bareEnv(), 2), stacked)).toThrow(/stacks 2 frames/);
  expect(() => adaptEnv(replayVecEnv(NUMBER, [[[0, 1]]]), stacked)).toThrow(SpaceError);
  expect(() => preprocessingOf(normalize(normalize(bareEnv())))).toThrow(/Remove the second/);
  expect(() => preprocessingOf(new Same(normalize(bareEnv())))).toThrow(
    /Put VecNormalize around Same/,
  );
  expect(preprocessingOf(new Same(stack(bareEnv()))).stack).toBeUndefined();
});

test("damaged saved preprocessing is refused", () => {
  const damages = [
    (saved) => delete saved.stack,
    (saved) => delete saved.normalizer,
    (saved) => delete saved.normalizesFrames,
    (saved) => delete saved.stack.channelsOrder,
    (saved) => delete saved.normalizer.options.clipObs,
    (saved) => delete saved.normalizer.statistics.returns.count,
    (saved) => (saved.space = 3),
    (saved) => (saved.stack.nStack = 1e9),
    (saved) => (saved.normalizer.options.epsilon = "1"),
    (saved) => (saved.normalizer.statistics.observations[1].mean = new Float64Array(1)),
    (saved) => (saved.normalizer.statistics.observations[1].var[0] = -1),
    (saved) => (saved.normalizer.statistics.returns.mean[0] = NaN),
  ];
  for (const damage of damages) {
    const saved = preprocessingOf(stack(normalize(bareEnv()))).save();
    damage(saved);
    expect(() => Preprocessing.restore(saved), String(damage)).toThrow(CheckpointError);
  }
});
