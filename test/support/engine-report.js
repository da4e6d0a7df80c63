// node engine-report.js TIMESTEPS [VEC_ENV]: trains with the defaults, and prints what ran and what came of it.
import { createHash } from "node:crypto";
import { PPO2, evaluatePolicy, makeVecEnv, tf } from "steady-rl";

/** Wide enough for helper threads, and with functions that machine code takes from the C library. */
const extractor = (x) => tf.concat([x, x.sin(), x.abs().add(1).pow(0.3)], 1);

const [timesteps, vecEnv = "dummy"] = process.argv.slice(2);

async function train(engine) {
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0, vecEnv });
  const options = { nSteps: 64, batchSize: 256, learningRate: 2e-3, policyKwargs: { extractor } };
  const model = new PPO2("MlpPolicy", env, { ...options, engine, threads: 2, seed: 0 });
  await model.learn(Number(timesteps));
  const hash = createHash("sha256");
  for (const { data } of Object.values(model.getParameters())) hash.update(data);
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 8 });
  return { weights: hash.digest("hex"), meanReward };
}

const auto = await train("auto");
const native = await train("native").catch(({ message }) => ({ refusal: message }));
console.log(JSON.stringify({ platform: process.platform, auto, native }));
