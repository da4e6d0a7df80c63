// Trains an agent to play Snake, exports it for the web, and serves a page where it plays.
// runs/snake/ is then a static site that needs no bundler.
import { cp, readFile, readdir } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { PPO2, evaluatePolicy, exportModel, linear, makeVecEnv } from "steady-rl";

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

// Any static host will do in place of this.
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};
const files = new Map<string, Buffer>();
for (const name of await readdir(site)) files.set(`/${name}`, await readFile(join(site, name)));

const server = createServer(({ url }, response) => {
  const path = url === "/" ? "/index.html" : url!;
  if (!files.has(path)) response.writeHead(404).end();
  else
    response.setHeader("content-type", TYPES[extname(path)] ?? "text/plain").end(files.get(path));
});
if (quick) console.log(`The site is in ${site}`);
else
  server.listen(0, "127.0.0.1", () => {
    console.log(`Open http://127.0.0.1:${(server.address() as AddressInfo).port}/ (Ctrl-C stops)`);
  });
