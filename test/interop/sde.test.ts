import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { Box } from "steady-rl";
import { withGradients } from "../../compiler/gradients.js";
import { BoundedGaussian } from "../../policies/distributions/bounded.js";
import { stateDependentHead } from "../../policies/distributions/state-dependent.js";
import { runOnEngine } from "../support/engines.js";
import { expectNear } from "../support/reference.js";

const SCRIPT = fileURLToPath(new URL("sde_reference.py", import.meta.url));
const NAMES = ["sample", "mode", "logProb", "entropy", "dMean", "dFeatures", "dLogStd"];

function compute(options, mean, features, logStd, noise, actions) {
  const head = stateDependentHead("log_std", features.shape[1], mean.shape[1], options);
  expect(head.parameters[0].shape).toEqual(logStd.shape);
  const { result, gradients } = withGradients([mean, features, logStd], () => {
    const gaussian = head.apply({ log_std: logStd }, { mean, features });
    const bounds = new Box({ low: -1, high: 1, shape: [mean.shape[1]] });
    const policy = options.squashOutput ? new BoundedGaussian(gaussian, bounds) : gaussian;
    const [logProb, entropy] = [policy.logProb(actions), policy.entropy(actions)];
    const outputs = [policy.sample(noise), policy.mode(), logProb, entropy];
    return { outputs, loss: logProb.add(entropy.mul(2)).sum() };
  });
  return [...result.outputs, ...gradients];
}

test("gSDE gives Stable-Baselines3's samples, densities and gradients, with each of its options", () => {
  const python = process.env.STEADY_RL_PYTHON;
  if (!python) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  const cases = JSON.parse(execFileSync(python, [SCRIPT], { encoding: "utf8" }));
  expect(cases).toHaveLength(16);
  for (const { options, inputs, expected } of cases) {
    const results = runOnEngine("wasm", inputs, (...tensors) => compute(options, ...tensors));
    NAMES.forEach((name, i) => {
      const what = `${JSON.stringify(options)} ${name}`;
      expectNear(results[i], expected[i].data, { absolute: 1e-4, relative: 1e-4, what });
    });
  }
});
