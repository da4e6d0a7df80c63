// Measures what results.jsonl lacks, and writes the suite's tables in docs/scores.md.
//   node benchmarks/suite/run.js [auto] [sb3] [auto-at-sb3-steps] [TASK …]
// With no kind it runs all three, and with no task all of them. "auto" needs the machine to itself.
import { execFile } from "node:child_process";
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { autoTrain, evaluatePolicy, makeVecEnv } from "steady-rl";
import { pythonWithSb3 } from "../python.js";
import { RESULTS, resultOf, writePage } from "./page.js";
import { TASKS, scoringOf, shareOf } from "./tasks.js";

/** No recipe was tuned on it. */
const SEED = 1000;
const secondsFor = ({ inPython }) => (inPython ? 120 : 60);

async function ours(task, budget) {
  const { model, report } = await autoTrain(task.env, {
    ...budget,
    seed: SEED,
    progressBar: false,
  });
  const { episodes, seed } = scoringOf(task);
  const env = await makeVecEnv(task.env, { nEnvs: episodes });
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: episodes, seed });
  await env.close();
  model.dispose();
  const { recipe, seconds, timesteps, runs } = report;
  const bestRewards = runs.map((run) => [run.recipe, run.stage, run.bestReward]);
  return { score: meanReward, recipe, seconds, timesteps, bestRewards };
}

async function sb3(task) {
  const job = {
    task: task.name,
    seed: SEED,
    seconds: secondsFor(task),
    scoring: scoringOf(task),
    node: process.execPath,
  };
  const script = fileURLToPath(new URL("sb3_defaults.py", import.meta.url));
  const { stdout } = await promisify(execFile)(pythonWithSb3(), [script, JSON.stringify(job)]);
  return JSON.parse(stdout.trim().split("\n").at(-1));
}

const KINDS = {
  auto: (task) => ours(task, { seconds: secondsFor(task) }),
  sb3,
  "auto-at-sb3-steps"(task) {
    const timesteps = resultOf("sb3", task)?.timesteps;
    return timesteps && ours(task, { timesteps, threads: 1 });
  },
};

const words = process.argv.slice(2);
const known = [...Object.keys(KINDS), ...TASKS.map(({ name }) => name)];
const unknown = words.find((word) => !known.includes(word));
if (unknown) throw new Error(`There is no ${unknown}. Choose from ${known.join(", ")}.`);
const chosen = (all, nameOf) => {
  const named = all.filter((one) => words.includes(nameOf(one)));
  return named.length > 0 ? named : all;
};

for (const [kind, measure] of chosen(Object.entries(KINDS), ([name]) => name)) {
  for (const task of chosen(TASKS, ({ name }) => name)) {
    const result = !resultOf(kind, task) && (await measure(task));
    if (!result) continue;
    appendFileSync(RESULTS, `${JSON.stringify({ kind, task: task.name, ...result })}\n`);
    console.log(
      kind,
      task.name,
      result.refusal ?? `${result.score} (${shareOf(task, result.score).toFixed(2)})`,
    );
  }
}
await writePage();
