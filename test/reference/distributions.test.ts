import { describe, expect, test } from "vitest";
import { Bernoulli } from "../../policies/distributions/bernoulli.js";
import { categorical } from "../../policies/distributions/categorical.js";
import { DiagGaussian, SquashedGaussian } from "../../policies/distributions/gaussian.js";
import { runOnEngine } from "../support/engines.js";
import { ENGINES, expectNear, readReference } from "../support/reference.js";

const reference = readReference("distributions");

const DISCRETE = {
  Categorical: (logits) => categorical(logits, [logits.shape[1]]),
  MultiCategorical: (logits, { nvec }) => categorical(logits, nvec),
  Bernoulli: (logits) => new Bernoulli(logits),
};

describe.each(ENGINES)("distributions on %s against Stable-Baselines3", (engine) => {
  describe.each(Object.keys(DISCRETE))("%s", (kind) => {
    test.each(reference[kind])("$name", async (given) => {
      const [logProb, entropy, mode] = await runOnEngine(
        engine,
        [given.logits, given.actions],
        (logits, actions) => {
          const distribution = DISCRETE[kind](logits, given);
          const rows = actions.reshape([logits.shape[0], -1]);
          return [distribution.logProb(rows), distribution.entropy(), distribution.mode()];
        },
      );
      // PyTorch's own float32 loses digits on shifted logits, so the true values are the standard.
      expectNear(logProb, given.float64.logProb.data, { what: "logProb" });
      expectNear(entropy, given.float64.entropy.data, { what: "entropy" });
      expect(mode).toEqual(given.float64.mode.data);
    });
  });

  test.each(reference.DiagGaussian)("DiagGaussian: $name", async (given) => {
    const inputs = [given.mean, given.logStd, given.actions, given.noise];
    const results = await runOnEngine(engine, inputs, (mean, logStd, actions, noise) => {
      const normal = new DiagGaussian(mean, logStd);
      const sample = normal.sample(noise);
      return [
        normal.logProb(actions),
        normal.entropy(),
        normal.mode(),
        sample,
        normal.logProb(sample),
      ];
    });
    ["logProb", "entropy", "mode", "sample"].forEach((what, i) =>
      expectNear(results[i], given.float64[what].data, { what }),
    );
    expectNear(results[4], given.float64.sampleLogProb.data, { relative: 1e-4, absolute: 1e-4 });
  });

  test.each(reference.SquashedDiagGaussian)("SquashedDiagGaussian: $name", async (given) => {
    const inputs = [given.mean, given.logStd, given.actions, given.noise];
    const [logProb, mode, sample, sampleLogProb] = await runOnEngine(
      engine,
      inputs,
      (mean, logStd, actions, noise) => {
        const squashed = new SquashedGaussian(new DiagGaussian(mean, logStd));
        const { actions: drawn, logProb } = squashed.sampleWithLogProb(noise);
        return [squashed.logProb(actions), squashed.mode(), drawn, logProb];
      },
    );
    const { float32, float64 } = given;
    expectNear(mode, float64.mode.data, { what: "mode" });
    expectNear(sample, float64.sample.data, { what: "sample" });
    expectNear(sampleLogProb, float64.sampleLogProb.data, { relative: 1e-4, absolute: 1e-4 });
    // How near to ±1 an action is taken depends on the precision, so here float32 is the standard.
    // Each row is allowed what one rounding of a² makes of the correction log(1 − a² + 1e-6).
    const size = given.actions.shape[1];
    float32.logProb.data.forEach((value, row) => {
      const absolute = given.actions.data
        .slice(row * size, (row + 1) * size)
        .reduce((sum, a) => sum + 2 ** -23 / (1 - a * a + 1e-6), 1e-3);
      expectNear([logProb[row]], [value], { absolute, relative: 1e-4, what: `row ${row}` });
    });
  });
});
