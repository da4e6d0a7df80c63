// Trains under a frame stack. The model's file holds that and the statistics by which it scales
// observations, so that once loaded it plays on a bare env exactly as it did before.
import { PPO2, VecFrameStack, evaluatePolicy, linear, makeVecEnv } from "steady-rl";

const quick = process.argv.includes("--quick");

// This pendulum hides its velocity, which several frames reveal.
const bare = await makeVecEnv("PendulumNoVel-v1", { nEnvs: 8 });
const env = new VecFrameStack(bare, 4);
const model = new PPO2("MlpPolicy", env, {
  nSteps: 256,
  batchSize: 128,
  gamma: 0.9,
  learningRate: linear(2e-3, 0),
  seed: 0,
});
await model.learn(quick ? 2000 : 300_000, { progressBar: true });

const episodes = { nEvalEpisodes: 16, seed: 1 };
const before = await evaluatePolicy(model, env, episodes);
const loaded = await PPO2.load(await model.save("runs/normalize/pendulum"));
const after = await evaluatePolicy(
  loaded,
  await makeVecEnv("PendulumNoVel-v1", { nEnvs: 8 }),
  episodes,
);
console.log(`With the frame stack: ${before.meanReward.toFixed(3)}`);
console.log(`Loaded, on bare envs: ${after.meanReward.toFixed(3)}`);
