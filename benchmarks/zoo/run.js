// npm run zoo: trains what results.jsonl lacks, and writes the tables and curves of docs/scores.md.
import { availableParallelism } from "node:os";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { range, sort } from "d3-array";
import { writePage } from "./page.js";
import { addResult, readResults, runsOf } from "./results.js";
import { REPLACED_ROWS, ROWS } from "./rows.js";
import { standingOf } from "./standing.js";
import { trainOurs } from "./train-ours.js";
import { sb3CanTrain, trainSb3 } from "./train-sb3.js";

const USAGE = `npm run zoo -- [OPTIONS] [TEXT ...]

Trains the rows whose names hold any TEXT, or all. Names are like ppo/CartPole-v1/sb3.
Ctrl-C stops it, and the next call goes on from there.

  --jobs N     Runs at a time; by default one per core
  --full       Five seeds and the whole budget on costly rows too
  --only LIB   Only the runs of steady-rl, or of sb3
  --page       Trains nothing, and only writes docs/scores.md`;

const TRAINERS = { "steady-rl": trainOurs, sb3: trainSb3 };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    jobs: { type: "string", default: `${availableParallelism()}` },
    full: { type: "boolean" },
    only: { type: "string" },
    page: { type: "boolean" },
    help: { type: "boolean" },
  },
});
const rows = [...ROWS, ...REPLACED_ROWS].filter(
  ({ name }) => positionals.length === 0 || positionals.some((text) => name.includes(text)),
);
const libraries = Object.keys(TRAINERS).filter((name) => name === (flags.only ?? name));
if (flags.help || rows.length === 0 || libraries.length === 0 || !(flags.jobs >= 1)) {
  console.log(USAGE);
  process.exit(flags.help ? 0 : 1);
}

/** The runs of `library` that are still missing. SB3 is asked only where we fall short. */
function missingRuns(library) {
  const results = readResults();
  const wanted = rows.flatMap((row) => {
    const { settings, seeds, seconds } = row.trainings.at(flags.full ? 0 : -1);
    const isShort = ["short", "cut short"].includes(standingOf(row, results).verdict);
    if (library === "sb3" && !(isShort && sb3CanTrain(settings))) return [];
    const done = runsOf(results, library, settings).map(({ seed }) => seed);
    return range(seeds)
      .filter((seed) => !done.includes(seed))
      .map((seed) => ({ name: row.name, settings, seed, seconds }));
  });
  const isSame = (a, b) => a.seed === b.seed && isDeepStrictEqual(a.settings, b.settings);
  const distinct = wanted.filter((job) => wanted.find((other) => isSame(job, other)) === job);
  // Cheap runs first, and a costly row's first seed before another's last.
  return sort(distinct, ({ seconds, seed }) => seconds * (seed + 1) ** 2);
}

async function workThrough(queue, library, signal) {
  while (queue.length > 0 && !signal.aborted) {
    const { name, settings, seed } = queue.shift();
    try {
      const result = await TRAINERS[library](settings, seed, signal);
      addResult({ library, settings, seed, ...result });
      console.log(
        `${name}, ${library}, seed ${seed}: ${result.deterministic} (${result.sampled} sampled)`,
      );
    } catch (error) {
      if (signal.aborted) return;
      console.error(`${name}, ${library}, seed ${seed} failed: ${error.stderr || error.stack}`);
      process.exitCode = 1;
    }
  }
}

const stop = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stop.abort());
for (const library of flags.page ? [] : libraries) {
  const queue = missingRuns(library);
  console.log(`${queue.length} runs of ${library} to go`);
  await Promise.all(range(flags.jobs).map(() => workThrough(queue, library, stop.signal)));
}
console.log(await writePage(readResults()));
