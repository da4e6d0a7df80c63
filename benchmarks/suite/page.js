// Writes the suite's tables in docs/scores.md, between their markers.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { format, resolveConfig } from "prettier";
import { TASKS, shareOf } from "./tasks.js";

export const RESULTS = new URL("results.jsonl", import.meta.url);
const PAGE = fileURLToPath(new URL("../../docs/scores.md", import.meta.url));
/** The share of the way from random play to the reference at which a task counts as learned. */
const LEARNED = 0.9;

export function resultOf(kind, { name }) {
  const lines = existsSync(RESULTS)
    ? readFileSync(RESULTS, "utf8").split("\n").filter(Boolean)
    : [];
  return lines
    .map((line) => JSON.parse(line))
    .find((one) => one.kind === kind && one.task === name);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const minus = (text) => text.replace("-", "−");
const figure = (score) =>
  minus(
    Math.abs(score) >= 10_000 ? compact.format(score) : score.toFixed(Math.abs(score) < 2 ? 2 : 1),
  );
const hasLearned = (kind, task) => shareOf(task, resultOf(kind, task)?.score) >= LEARNED;

function scoreCell(kind, task) {
  const result = resultOf(kind, task);
  if (result?.score === undefined) return result?.refusal ?? "–";
  const share = minus(`${Math.round(100 * shareOf(task, result.score)) + 0}%`);
  return `${figure(result.score)} (${hasLearned(kind, task) ? `**${share}**` : share})`;
}

function rowOf(task) {
  const [ours, theirs] = [resultOf("auto", task), resultOf("sb3", task)];
  return [
    ...[task.name, figure(task.random), figure(task.reference)],
    scoreCell("auto", task),
    ours?.recipe ?? "–",
    scoreCell("sb3", task),
    scoreCell("auto-at-sb3-steps", task),
    [ours, theirs].map((one) => (one?.timesteps ? compact.format(one.timesteps) : "–")).join(" / "),
  ];
}

function table(tasks) {
  const head = {
    ...{ Task: "-", Random: "-:", Reference: "-:", "`autoTrain`": "-:", "Its recipe": "-" },
    ...{ "SB3, same time": "-:", "`autoTrain`, SB3's steps": "-:", "Steps, ours / SB3": "-:" },
  };
  return [Object.keys(head), Object.values(head), ...tasks.map(rowOf)]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}

export async function writePage() {
  const aside = TASKS.filter(({ setAside }) => setAside);
  const count = (kind, tasks = TASKS) => tasks.filter((task) => hasLearned(kind, task)).length;
  const parts = {
    summary:
      `\`autoTrain\` learns **${count("auto")} of ${TASKS.length} tasks**, and ${count("auto", aside)} of the ` +
      `${aside.length} that were set aside. In the same time, SB3's PPO with its defaults learns ${count("sb3")}. ` +
      `Held to SB3's number of steps, \`autoTrain\` learns ${count("auto-at-sb3-steps")}.`,
    tuned: table(TASKS.filter(({ setAside }) => !setAside)),
    aside: table(aside),
  };
  const page = readFileSync(PAGE, "utf8").replace(
    /(<!-- suite: (\w+) -->).*?(<!-- end -->)/gs,
    (_, start, name, end) => `${start}\n\n${parts[name]}\n\n${end}`,
  );
  writeFileSync(PAGE, await format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE }));
}
