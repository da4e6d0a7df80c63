// runtime-report.js FOLDER VEC_ENV: trains, saves, loads and trains on, and prints what came of it.
import { createHash } from "node:crypto";
import { join } from "node:path";
import process from "node:process";
import { PPO2, evaluatePolicy, makeVecEnv } from "steady-rl";

const [folder, vecEnv] = process.argv.slice(2);
const makeEnvs = () => makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0, vecEnv });

// Wide enough for the engine's threads.
const options = { nSteps: 128, batchSize: 256, policyKwargs: { netArch: [128, 128] } };
const first = new PPO2("MlpPolicy", await makeEnvs(), {
  ...options,
  threads: 2,
  seed: 0,
  logDir: folder,
});
await first.learn(10_240);
const path = await first.save(join(folder, "model"));
await first.getEnv().close();

const model = await PPO2.load(path, { env: await makeEnvs() });
await model.learn(10_240);
await model.getEnv().close();
const hash = createHash("sha256");
for (const { data } of Object.values(model.getParameters())) hash.update(data);
const { meanReward } = await evaluatePolicy(model, "CartPole-v1", { seed: 0 });
console.log(
  JSON.stringify({ timesteps: model.numTimesteps, meanReward, weights: hash.digest("hex") }),
);
