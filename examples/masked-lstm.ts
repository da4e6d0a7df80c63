// PPO with an LSTM on a memory game where only some actions are valid. The env has actionMask(),
// so training and evaluation use the masks with nothing to switch on.
import { PPO2, evaluatePolicy, linear, makeVecEnv } from "steady-rl";
import Pairs from "./envs/pairs.js";

const quick = process.argv.includes("--quick");

const env = await makeVecEnv(() => new Pairs(), { nEnvs: 64, envOptions: { maxEpisodeSteps: 50 } });
for (const policy of ["MlpPolicy", "MlpLnLstmPolicy"] as const) {
  const memory = policy === "MlpPolicy" ? {} : { lstmHiddenSize: 64, sharedLstm: true };
  const model = new PPO2(policy, env, {
    nSteps: 16,
    batchSize: 256,
    nEpochs: 2,
    gamma: 0.9,
    gaeLambda: 0.8,
    entCoef: 0.01,
    learningRate: linear(3e-3, 0),
    policyKwargs: { ...memory, netArch: [64] },
    seed: 0,
  });
  await model.learn(quick ? 1000 : 500_000, { progressBar: true });
  const nEvalEpisodes = quick ? 64 : 1024;
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes, deterministic: false });
  console.log(`${policy}: ${(-meanReward).toFixed(2)} misses a game`);
}
