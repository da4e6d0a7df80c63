import { expect, test } from "vitest";
import { ALGORITHMS, evaluatePolicy, makeVecEnv } from "steady-rl";
import { CueRecall, MaskedCueRecall, RECALL_SETTINGS } from "../support/cue-recall.js";

/** The share of cues recalled, after training until 200 in a row are, or the budget is spent. */
async function recalled(algo, policy, Env, changes = {}) {
  const { timesteps, nEnvs, ...options } = { ...RECALL_SETTINGS[algo], ...changes };
  const env = await makeVecEnv(() => new Env(), { nEnvs, seed: 0 });
  const model = new ALGORITHMS[algo](policy, env, { ...options, seed: 0, threads: 1 });
  let streak = 0;
  const onEpisodeEnd = ({ episode }) => (streak = episode.reward ? streak + 1 : 0) < 200;
  await model.learn(timesteps, { callback: { onEpisodeEnd } });
  return (await evaluatePolicy(model, env, { nEvalEpisodes: 400 })).meanReward;
}

test.each([
  ["ppo", "MlpLstmPolicy", CueRecall],
  ["ppo", "MlpLnLstmPolicy", MaskedCueRecall],
  ["a2c", "MlpLstmPolicy", CueRecall],
  ["acktr", "MlpLstmPolicy", CueRecall],
  ["acer", "MlpLstmPolicy", CueRecall],
])("%s with %s recalls a cue after 10 blank steps", async (algo, policy, Env) => {
  expect(await recalled(algo, policy, Env)).toBeGreaterThan(0.95);
});

test("so does a shared GRU", async () => {
  const policyKwargs = { ...RECALL_SETTINGS.ppo.policyKwargs, core: "gru", sharedLstm: true };
  expect(await recalled("ppo", "MlpPolicy", CueRecall, { policyKwargs })).toBeGreaterThan(0.95);
});

test("a policy without memory can only guess", async () => {
  const policyKwargs = { ...RECALL_SETTINGS.ppo.policyKwargs, lstmHiddenSize: undefined };
  expect(await recalled("ppo", "MlpPolicy", CueRecall, { policyKwargs })).toBeLessThan(0.6);
});
