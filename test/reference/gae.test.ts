import { describe, test } from "vitest";
import { Batch, Discrete, PPO2 } from "steady-rl";
import { ENGINES, expectNear, readReference } from "../support/reference.js";
import { NUMBER } from "../support/tasks.js";
import { IDENTITY_CRITIC, trainerOf } from "../support/trainers.js";

const spaces = { observationSpace: NUMBER, actionSpace: new Discrete(2) };

// The critic's value of an observation is the observation, so the file's values are fed as such.
describe.each(ENGINES)("the collector on %s against Stable-Baselines3", (engine) => {
  test.each(readReference("gae").cases)("gamma $gamma, lambda $gaeLambda", async (reference) => {
    const { gamma, gaeLambda, nSteps, nEnvs } = reference;
    const options = { gamma, gaeLambda, nSteps, engine, policyKwargs: { netArch: [] } };
    const { collector, rollout, store } = await trainerOf(PPO2, spaces, options, { nEnvs });
    store.set(IDENTITY_CRITIC, false);

    for (const expected of reference.rollouts) {
      const at = (name, step) => expected[name].data.slice(step * nEnvs, (step + 1) * nEnvs);
      collector.observe(Batch.from(NUMBER, at("values", 0)));
      for (let step = 0; step < nSteps; step++) {
        await collector.act();
        const next = step + 1 < nSteps ? at("values", step + 1) : expected.lastValues.data;
        await collector.store({
          observations: Batch.from(NUMBER, next),
          rewards: at("rewards", step),
          dones: at("dones", step).map(Boolean),
          terminated: at("terminated", step).map(Boolean),
          truncated: at("truncated", step).map(Boolean),
          infos: at("finalValues", step).map((value) => ({ terminalObservation: [value] })),
        });
      }
      await collector.finish();
      expectNear(rollout.rewards, expected.bootstrappedRewards.data, { what: "rewards" });
      expectNear(rollout.slots.advantages.data, expected.advantages.data, { what: "advantages" });
      expectNear(rollout.slots.returns.data, expected.returns.data, { what: "returns" });
    }
  });
});
