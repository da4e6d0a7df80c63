// Trains an agent to play Snake, exports it for the web, and serves a page where it plays.
// runs/snake/ is then a static site that needs no bundler.
import { cp } from "node:fs/promises";
import { PPO2, evaluatePolicy, exportModel, linear, makeVecEnv } from "steady-rl";
import { serve } from "./sites/serve.js";

const quick = process.argv.includes("--quick");
const site = "runs/snake";

const snake = { module: new URL("./snake/snake.js", import.meta.url) };
const env = await makeVecEnv(snake, { nEnvs: 16, seed: 0 });
const model = new PPO2("MlpPolicy", env, {
  nSteps: 128,
  batchSize: 256,
  nEpochs: 4,
  gamma: 0.98,
  learningRate: linear(3e-3, 0),
  seed: 0,
});
await model.learn(quick ? 4096 : 250_000, { progressBar: !quick });
const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 16 });
console.log(`Mean reward: ${meanReward.toFixed(1)}, at 1 for an apple`);

await cp(new URL("./snake", import.meta.url), site, { recursive: true });
await exportModel(model, `${site}/agent.wasm`, { format: "web", runtime: true });

const server = await serve(site);
if (quick) server.close();
