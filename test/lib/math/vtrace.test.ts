import { expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { createEngine } from "../../../compiler/create-engine.js";
import { gae } from "../../../lib/math/gae.js";
import { tdLambda, vtrace } from "../../../lib/math/vtrace.js";
import { tf } from "../../../compiler/tf.js";

const UNIT_CLIPS = { clipRho: 1, clipTrace: 1, clipPgRho: 1 };

/** `values` has a step more than the rest. Without `ratios`, this is TD(λ). */
function compute({ rewards, discounts, values, ratios, lambda = 1, clips = UNIT_CLIPS }, envs = 1) {
  const engine = createEngine("wasm", { threads: 1 });
  const slot = (data) => {
    const made = engine.slot([data.length / envs, envs]);
    made.data.set(data);
    return made;
  };
  const given = {
    rewards: slot(rewards),
    discounts: slot(discounts),
    values: slot(values.slice(0, -envs)),
    nextValues: slot(values.slice(envs)),
    ratios: slot(ratios ?? rewards),
  };
  const out = { targets: slot(rewards), advantages: slot(rewards) };
  const program = engine.compile(given, out, (tensors) => {
    const sequences = { ...tensors, lambda: tf.scalar(lambda) };
    const limits = Object.entries(clips).map(([name, value]) => [name, tf.scalar(value)]);
    return ratios
      ? vtrace(sequences, tensors.ratios, Object.fromEntries(limits))
      : tdLambda(sequences);
  });
  program.run();
  const result = { targets: [...out.targets.data], advantages: [...out.advantages.data] };
  engine.dispose();
  return result;
}

function randomSequences(steps, envs) {
  const random = new Random(steps);
  const column = (rows, draw) => Array.from({ length: rows * envs }, draw);
  return {
    rewards: column(steps, () => random.normal()),
    values: column(steps + 1, () => random.normal()),
    discounts: column(steps, () => (random.uniform() < 0.1 ? 0 : 0.9)),
    ratios: column(steps, () => random.uniform(0.3, 3)),
  };
}

const near = (values) => Array.from(values, (value) => expect.closeTo(value, 4));

test("V-trace gives the values worked out from the paper's equations", () => {
  const result = compute({
    rewards: [1, 2, 3, 4],
    discounts: [0.5, 0.5, 0, 0.5],
    values: [2, 4, 1, 6, 8],
    ratios: [4, 0.5, 1.5, 0.25],
    clips: { clipRho: 2, clipTrace: 1, clipPgRho: 3 },
  });
  // δ = r + γV′ − V = [1, −1.5, 2, 2],  ρ = [2, 0.5, 1.5, 0.25],  c = [1, 0.5, 1, 0.25]
  // v[3] = 6 + 0.25·2 = 6.5
  // v[2] = 1 + 1.5·2 = 4 (done: nothing flows back)
  // v[1] = 4 + 0.5·(−1.5) + 0.5·0.5·(4 − 1) = 4
  // v[0] = 2 + 2·1 + 0.5·1·(4 − 4) = 4
  expect(result.targets).toEqual([4, 4, 4, 6.5]);
  // min(3, π/μ) · (r + γv′ − V) = 3·(1 + 2 − 2), 0.5·(2 + 2 − 4), 1.5·(3 − 1), 0.25·(4 + 4 − 6)
  expect(result.advantages).toEqual([3, 0, 3, 0.5]);
});

test.each([1, 2, 9, 20])("V-trace is the sum in the paper's equation 1, over %i steps", (steps) => {
  const given = randomSequences(steps, 3);
  const { rewards, values, discounts, ratios } = given;
  const [lambda, clips] = [0.8, { clipRho: 2, clipTrace: 1.2, clipPgRho: 1.5 }];
  const target = (start) => {
    let sum = values[start];
    for (let t = start, weight = 1; t < rewards.length; t += 3) {
      sum +=
        weight * Math.min(2, ratios[t]) * (rewards[t] + discounts[t] * values[t + 3] - values[t]);
      weight *= discounts[t] * lambda * Math.min(1.2, ratios[t]);
    }
    return sum;
  };
  const advantage = (t) =>
    Math.min(1.5, ratios[t]) * (rewards[t] + discounts[t] * target(t + 3) - values[t]);
  expect(compute({ ...given, lambda, clips }, 3)).toEqual({
    targets: near(rewards.map((_, t) => target(t))),
    advantages: near(rewards.map((_, t) => advantage(t))),
  });
});

test("on-policy, V-trace is the n-step return", () => {
  const { rewards, values, discounts } = randomSequences(20, 3);
  const nStep = (t) => (t < rewards.length ? rewards[t] + discounts[t] * nStep(t + 3) : values[t]);
  expect(compute({ rewards, values, discounts, ratios: rewards.map(() => 1) }, 3)).toEqual({
    targets: near(rewards.map((_, t) => nStep(t))),
    advantages: near(rewards.map((_, t) => nStep(t) - values[t])),
  });
});

test.each([0, 0.7, 1])("TD(%d) gives GAE's returns and advantages", (lambda) => {
  const { rewards, values, discounts } = randomSequences(13, 3);
  const [advantages, returns] = [new Float32Array(39), new Float32Array(39)];
  const rollout = {
    nSteps: 13,
    nEnvs: 3,
    rewards: Float32Array.from(rewards),
    dones: Uint8Array.from(discounts, (discount) => +(discount === 0)),
    values: Float32Array.from(values),
    lastValues: Float32Array.from(values.slice(39)),
  };
  gae(rollout, 0.9, lambda, advantages, returns);
  expect(compute({ rewards, values, discounts, lambda }, 3)).toEqual({
    targets: near(returns),
    advantages: near(advantages),
  });
});
