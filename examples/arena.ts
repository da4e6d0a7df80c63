// One model plays every blob in an arena where they are born, eat each other and grow old. Then one
// of its blobs is set among blobs that move at random.
import { PPO2, checkEnv, evaluatePolicy, linear, makeMultiAgentVecEnv } from "steady-rl";
import Arena from "./envs/arena.js";

const quick = process.argv.includes("--quick");

await checkEnv(new Arena(), { warn: false });
const env = await makeMultiAgentVecEnv(() => new Arena(), { nEnvs: 8, seed: 0 });
const model = new PPO2("MlpPolicy", env, {
  nSteps: 32,
  batchSize: 256,
  nEpochs: 4,
  gamma: 0.9,
  learningRate: linear(3e-3, 0),
  seed: 0,
});

async function report(when: string): Promise<void> {
  const amongRandom = await makeMultiAgentVecEnv(() => new Arena(), { opponent: "random" });
  const options = { nEvalEpisodes: quick ? 5 : 100, deterministic: false, seed: 1 };
  const { meanReward: together } = await evaluatePolicy(model, () => new Arena(), options);
  const { meanReward: alone } = await evaluatePolicy(model, amongRandom, options);
  console.log(
    `${when}: ${together.toFixed(1)} a life among its kind, ${alone.toFixed(1)} among random blobs`,
  );
}

await report("Before training");
await model.learn(quick ? 1000 : 300_000, { progressBar: true });
await report(`After ${model.numEpisodes} lives`);
