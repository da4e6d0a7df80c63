// Training in a Chromium page beside one thread of wasm in Node, in turns, each in a fresh process:
// node benchmarks/browser.js [WORKLOAD ...]
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { median } from "d3-array";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";
import { WORKLOADS } from "./workloads.js";

const OPTIONS = { engine: "wasm", threads: 1 };
const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const [{ text: script }] = buildSync({
  stdin: {
    contents: `import { ALGORITHMS, makeVecEnv } from "steady-rl";
      globalThis.steady = { ALGORITHMS, makeVecEnv };`,
    resolveDir: here("."),
  },
  bundle: true,
  write: false,
}).outputFiles;

async function timeInPage([{ algo, policy, env: id, nEnvs, timesteps, options }, more]) {
  const { ALGORITHMS, makeVecEnv } = globalThis.steady;
  const env = await makeVecEnv(id, { nEnvs, seed: more.seed });
  const start = performance.now();
  const model = await new ALGORITHMS[algo](policy, env, { ...options, ...more }).learn(timesteps);
  return model.numTimesteps / ((performance.now() - start) / 1000);
}

async function inChromium(workload, seed) {
  const browser = await chromium.launch({
    executablePath: process.env.STEADY_RL_CHROMIUM ?? "/usr/bin/chromium",
  });
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error));
  await page.addScriptTag({ content: script });
  // Chromium is still busy with starting itself.
  await page.waitForTimeout(1000);
  const options = { ...OPTIONS, normalize: false, seed };
  return page.evaluate(timeInPage, [workload, options]).finally(() => browser.close());
}

function inNode(workload, seed) {
  const job = JSON.stringify({ task: "train", workload, seed, options: OPTIONS });
  const env = { ...process.env, STEADY_RL_BLAS: "none" };
  return JSON.parse(execFileSync(process.execPath, [here("ours.js"), job], { env })).stepsPerSecond;
}

const given = process.argv.slice(2);
for (const name of given.length > 0 ? given : ["ppo-small", "a2c", "sac-small"]) {
  const pairs = [];
  for (const seed of [0, 1, 2])
    pairs.push([await inChromium(WORKLOADS[name], seed), inNode(WORKLOADS[name], seed)]);
  const [page, node] = [0, 1].map((side) => Math.round(median(pairs, (pair) => pair[side])));
  console.log(
    `${name}: ${page} steps/s in Chromium, ${node} in Node, ${(page / node).toFixed(2)}×`,
  );
}
