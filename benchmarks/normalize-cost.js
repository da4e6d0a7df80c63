// What `normalize` costs in CPU time, each run in a new process:
// node benchmarks/normalize-cost.js [WORKLOAD ...]. REPEATS=7 sets the runs.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ALGORITHMS, makeVecEnv } from "steady-rl";
import { WORKLOADS } from "./workloads.js";

async function cpuSeconds(name, normalize, seed) {
  const { algo, policy, env: id, nEnvs, timesteps, options } = WORKLOADS[name];
  const env = await makeVecEnv(id, { nEnvs, seed });
  const start = process.cpuUsage();
  const model = new ALGORITHMS[algo](policy, env, { ...options, normalize, seed, threads: 1 });
  await model.learn(timesteps);
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

const given = process.argv.slice(2);
if (given[0] === "--one") console.log(await cpuSeconds(...JSON.parse(given[1])));
else {
  for (const name of given.length > 0 ? given : ["ppo-small", "sac-small"]) {
    const times = [[], []];
    for (let seed = 0; seed < Number(process.env.REPEATS ?? 7); seed++) {
      for (const [i, normalize] of [true, false].entries()) {
        const job = JSON.stringify([name, normalize, seed]);
        const command = [fileURLToPath(import.meta.url), "--one", job];
        times[i].push(Number(execFileSync(process.execPath, command)));
      }
    }
    const [on, off] = times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
    const cost = (100 * (on / off - 1)).toFixed(1);
    console.log(`${name}: ${on.toFixed(3)} s against ${off.toFixed(3)} s, ${cost}% more`);
  }
}
