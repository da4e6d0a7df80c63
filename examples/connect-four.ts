// AlphaZero teaches itself Connect Four in a few minutes, and then plays you in a page.
// runs/connect-four/ is then a static site that needs no bundler.
import { cp } from "node:fs/promises";
import { AlphaZero, exportModel, makeMultiAgentVecEnv } from "steady-rl";
import { serve } from "./sites/serve.js";

const quick = process.argv.includes("--quick");
const site = "runs/connect-four";

// The page plays the same file, and searches it in the same way.
const game = { module: new URL("./connect-four/game.js", import.meta.url) };
const env = await makeMultiAgentVecEnv(game, { nEnvs: 32, seed: 0 });
const model = new AlphaZero("CnnPolicy", env, { seed: 0 });
await model.learn(quick ? 512 : 500_000, { progressBar: !quick });

await cp(new URL("./connect-four", import.meta.url), site, { recursive: true });
await exportModel(model, `${site}/agent.wasm`, { format: "web", runtime: true });

const server = await serve(site);
if (quick && !process.argv.includes("--serve")) server.close();
