// Writes the tables of docs/scores.md, between its markers, and its curves.
import { readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { group, sort } from "d3-array";
import { format, resolveConfig } from "prettier";
import { drawCurves } from "./curves.js";
import { REPLACED_ROWS, ROWS, SEEDS } from "./rows.js";
import { medianOf, standingOf } from "./standing.js";

const PAGE = fileURLToPath(new URL("../../docs/scores.md", import.meta.url));
const CURVES = new URL("../../docs/scores.svg", import.meta.url);

const VERDICTS = {
  reached: "✓",
  "as SB3": "✓ as SB3",
  short: "✗",
  "cut short": "cut short",
  "not run": "not run",
};

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const figure = (score) => score.toFixed(Math.abs(score) < 1000 ? 1 : 0).replace("-", "−");

const table = (head, rows) =>
  [Object.keys(head), Object.values(head), ...rows]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");

/** The median, and then each seed's score, with a dash for a seed that was passed over. */
function scoreCells(runs, actions) {
  if (runs.length === 0) return ["", ""];
  const scores = Array(runs.at(-1).seed + 1).fill("–");
  for (const run of runs) scores[run.seed] = figure(run[actions]);
  return [`**${figure(medianOf(runs, actions))}**`, scores.join(", ")];
}

function stepsCell({ settings: { timesteps }, published: { budget } }) {
  return [...new Set([timesteps, budget])].map(compact.format).join(" of ");
}

const zooCell = ({ published, actions }) =>
  `${published.zoo.toUpperCase()}${actions === "sampled" ? ", sampled" : ""}`;

const SCORES = { Published: "-:", Median: "-:", "Seeds 0, 1, …": "-" };

function scoresByEnv(standings) {
  const head = { Algorithm: "-", Zoo: "-", Steps: "-:", ...SCORES, Result: "-" };
  const cellsOf = (one) => [
    one.algorithm,
    zooCell(one),
    stepsCell(one),
    figure(one.published.mean),
    ...scoreCells(one.ours, one.actions),
    VERDICTS[one.verdict],
  ];
  return [...group(standings, ({ env }) => env)]
    .map(([env, ofEnv]) => `### ${env}\n\n${table(head, ofEnv.map(cellsOf))}`)
    .join("\n\n");
}

/** A line for our runs and one for SB3's. */
function bothLibraries(standings) {
  const linesOf = (one) =>
    Object.entries({ "steady-rl": one.ours, SB3: one.sb3 })
      .filter(([, runs]) => runs.length > 0)
      .map(([library, runs]) => [
        `${one.algorithm}, ${one.env} (${zooCell(one)})`,
        library,
        figure(one.published.mean),
        ...scoreCells(runs, one.actions),
      ]);
  const lines = standings.flatMap(linesOf);
  return lines.length > 0
    ? table({ Row: "-", Library: "-", ...SCORES }, lines)
    : "There is no such row among those that were run.";
}

function summaryOf(standings) {
  const count = (verdict) => standings.filter((one) => one.verdict === verdict).length;
  const others = [
    [count("as SB3"), "under it but no worse than SB3 on the same seeds"],
    [count("short"), "short of it"],
    [count("cut short"), "under it at a fraction of the budget"],
    [count("not run"), "not run"],
  ].flatMap(([rows, what]) => (rows > 0 ? `${rows} ${rows === 1 ? "is" : "are"} ${what}` : []));
  const rest =
    others.length > 0 ? ` Of the rest, ${new Intl.ListFormat("en").format(others)}.` : "";
  const few = standings.filter(({ ours }) => ours.length > 0 && ours.length < SEEDS).length;
  const caveat = few > 0 ? ` Rows that were run on fewer than ${SEEDS} seeds: ${few}.` : "";
  return (
    `On **${count("reached")} of ${standings.length} rows** our median is within 10% of the ` +
    `published score, or above it.${rest}${caveat}`
  );
}

/** Returns the summary. */
export async function writePage(results) {
  const standingsOf = (rows) => rows.map((row) => standingOf(row, results));
  const standings = sort(standingsOf(ROWS), ({ env }) => env.replace("gym:", "~"));
  const parts = {
    summary: summaryOf(standings),
    scores: scoresByEnv(standings),
    sb3: bothLibraries(
      standings.filter(({ verdict }) => !["reached", "not run"].includes(verdict)),
    ),
    replaced: bothLibraries(standingsOf(REPLACED_ROWS)),
  };
  const page = (await readFile(PAGE, "utf8")).replace(
    /(<!-- zoo: (\w+) -->).*?(<!-- end -->)/gs,
    (_, start, name, end) => `${start}\n\n${parts[name]}\n\n${end}`,
  );
  await writeFile(PAGE, await format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE }));
  await writeFile(CURVES, drawCurves(standings));
  return parts.summary;
}
