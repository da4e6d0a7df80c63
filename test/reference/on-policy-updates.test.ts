import { describe, expect, test } from "vitest";
import { A2C, PPO2, spaceFromJson } from "steady-rl";
import { uploadAll } from "../../compiler/transfer.js";
import { ENGINES, camelCased, expectNear, fromTorch, readReference } from "../support/reference.js";
import { trainerOf } from "../support/trainers.js";

const FILES = { "ppo-discrete": PPO2, "ppo-continuous": PPO2, a2c: A2C };

function fill(rollout, batch) {
  const { input, actions, oldLogProbs, oldValues, advantages, returns } = rollout.slots;
  const columns = { actions, oldLogProbs, oldValues, advantages, returns };
  const slots = { observations: input.observations[0], ...columns };
  for (const [name, slot] of Object.entries(slots)) slot.data.set(batch[name].data);
  uploadAll(Object.values(slots));
}

/** Programs never store a gradient, but each optimizer keeps a moving average that reveals it. */
async function gradientReader(learner, { type, betas, alpha }) {
  const [name, decay] = type === "Adam" ? ["mean", betas[0]] : ["square", alpha];
  const average = async () => (await learner.getState()).descents.policy.state[name];
  const before = await average();
  return {
    expected: (gradient) => (type === "Adam" ? gradient : gradient ** 2),
    read: async () => (await average()).map((x, i) => (x - decay * before[i]) / (1 - decay)),
  };
}

describe.each(ENGINES)("updates on %s against Stable-Baselines3", (engine) => {
  test.each(Object.keys(FILES))("%s", async (file) => {
    const reference = readReference(`updates/${file}`);
    const { netArch, activation } = reference.network;
    const { learner, rollout, store } = await trainerOf(
      FILES[file],
      {
        observationSpace: spaceFromJson(reference.observationSpace),
        actionSpace: spaceFromJson(reference.actionSpace),
      },
      {
        ...camelCased(reference.hyperparameters),
        policyKwargs: { netArch, activation: activation.toLowerCase() },
        engine,
      },
    );
    store.set(fromTorch(reference.initialParameters), true);
    const flat = (tensors) => store.specs.flatMap(({ name }) => fromTorch(tensors)[name].data);

    for (const step of reference.steps) {
      fill(rollout, step.batch);
      const gradient = await gradientReader(learner, reference.optimizers.policy);
      const metrics = await learner.update();

      const logged = { ...camelCased(step.logged), gradNorm: step.gradNormBeforeClip };
      for (const [what, value] of Object.entries(logged))
        expectNear([metrics[what]], [value], { what });
      const gradients = flat(step.gradients).map(gradient.expected);
      expectNear(await gradient.read(), gradients, {
        what: "gradient",
        absolute: 5e-7,
        relative: 1e-4,
      });
      // A step divides by the gradient's size, so where that is near eps its rounding is magnified.
      expectNear(store.values, flat(step.parameters), { what: "parameters", absolute: 3e-5 });
    }
    expect(reference.steps.length).toBeGreaterThan(1);
  });
});
