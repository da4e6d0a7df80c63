// Trains PPO2 on CartPole in child processes, then saves, loads and evaluates it: npm start
import { PPO2, evaluatePolicy, linear, makeVecEnv } from "steady-rl";

const quick = process.argv.includes("--quick");

const env = await makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0, vecEnv: "subproc" });
const model = new PPO2("MlpPolicy", env, {
  nSteps: 32,
  batchSize: 256,
  nEpochs: 20,
  gamma: 0.98,
  gaeLambda: 0.8,
  learningRate: linear(1e-3, 0),
  clipRange: linear(0.2, 0),
  seed: 0,
});

console.log("Training PPO2 on 8 CartPoles in child processes");
const start = performance.now();
await model.learn(quick ? 2000 : 150_000, { progressBar: true });
console.log(`Trained in ${((performance.now() - start) / 1000).toFixed(1)} s`);

const path = await model.save("runs/cartpole-example");
console.log(`Saved ${path}`);

const loaded = await PPO2.load(path);
const { meanReward, stdReward } = await evaluatePolicy(loaded, env, { nEvalEpisodes: 16 });
console.log(`The loaded model scores ${meanReward.toFixed(1)} ± ${stdReward.toFixed(1)} of 500`);
await env.close();
