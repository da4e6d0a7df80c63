import { describe, expect, test } from "vitest";
import { TRPO, spaceFromJson } from "steady-rl";
import { uploadAll } from "../../compiler/transfer.js";
import { ENGINES, camelCased, expectNear, fromTorch, readReference } from "../support/reference.js";
import { trainerOf } from "../support/trainers.js";

/**
 * sb3-contrib starts conjugate gradient from noise of this size, which its files do not record, and
 * we start from zero. So the actor can agree no better. STEADY_RL_EXACT_TRPO is for files that were
 * made with `torch.randn_like` replaced by `torch.zeros_like`.
 */
const START_NOISE = process.env.STEADY_RL_EXACT_TRPO ? 0 : 1e-4;

describe.each(ENGINES)("TRPO's updates on %s against sb3-contrib", (engine) => {
  test.each(["trpo-discrete", "trpo-continuous"])("%s", async (file) => {
    const reference = readReference(`updates/${file}`);
    const { netArch, activation } = camelCased(reference.network);
    const { learner, rollout, store } = await trainerOf(
      TRPO,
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
    const { input, actions, oldLogProbs, advantages, returns } = rollout.slots;
    const slots = {
      observations: input.observations[0],
      actions,
      oldLogProbs,
      advantages,
      returns,
    };
    const ofActor = { absolute: 5e-6 + 10 * START_NOISE };

    let parameters = reference.initialParameters;
    for (const step of reference.steps) {
      store.set(fromTorch(parameters), true);
      for (const [name, slot] of Object.entries(slots)) slot.data.set(step.batch[name].data);
      uploadAll(Object.values(slots));
      const metrics = await learner.update();

      // The files leave out the old values, which the explained variance is of.
      const { explainedVariance: _, ...logged } = camelCased(step.logged);
      for (const [what, value] of Object.entries(logged)) {
        const tolerance = /Objective|Divergence|std/.test(what) ? ofActor : {};
        expectNear([metrics[what]], [value], { what, ...tolerance });
      }
      parameters = step.parameters;
      for (const [what, { data }] of Object.entries(fromTorch(parameters))) {
        // Adam divides by the gradient's size, so where that is near eps its rounding is magnified.
        const tolerance = what in step.gradients ? { absolute: 3e-5 } : ofActor;
        expectNear(store.find(what), data, { what, ...tolerance });
      }
    }
    expect(reference.steps.length).toBeGreaterThan(1);
  });
});
