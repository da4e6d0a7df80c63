// What the dashboard of `train --ui` costs, on Linux: node benchmarks/dashboard.js
// Training does nothing for it, so the cost is the processor time of the dashboard's own process. That is
// measured beside a run that logs many rows a second, while a client asks for news as a page does.
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const [WARM_UP_SECONDS, SECONDS] = [10, 30];
const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));

const folder = mkdtempSync(join(tmpdir(), "steady-rl-bench-"));
const flags = "train --env CartPole-v1 --timesteps 1e9 --threads 1 --quiet --ui --out".split(" ");
const trainer = spawn(process.execPath, [CLI, ...flags, join(folder, "run")]);
const url = await new Promise((resolve) =>
  trainer.stdout.on("data", (text) => resolve(/http\S+/.exec(text)[0])),
);
const [server] = readFileSync(`/proc/${trainer.pid}/task/${trainer.pid}/children`, "utf8").split(
  " ",
);

function ticks(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15);
  return Number(user) + Number(system);
}

let [version, reports] = ["", 0];
async function follow(seconds) {
  for (reports = 0; seconds-- > 0; await setTimeout(1000)) {
    const response = await fetch(`${url}report?after=${version}`);
    if ((await response.text()) !== "") reports++;
    version = response.headers.get("Version");
  }
}

await follow(WARM_UP_SECONDS);
const before = [server, trainer.pid].map(ticks);
await follow(SECONDS);
const [used, trained] = [server, trainer.pid].map((pid, i) => ticks(pid) - before[i]);
console.log(
  `${((100 * used) / trained).toFixed(1)}% of training's processor time, for ${reports} reports in ${SECONDS} s`,
);
trainer.on("close", () => rmSync(folder, { recursive: true })).kill("SIGINT");
