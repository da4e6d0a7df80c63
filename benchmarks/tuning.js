// How well the samplers search, and what a trial costs beside its objective: node benchmarks/tuning.js
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median } from "d3-array";
import { search, tune } from "steady-rl";
import { leastValues, TEST_FUNCTIONS } from "../test/support/test-functions.js";

console.log("Median least value after 100 trials, over 20 seeds (0 is the optimum)");
for (const [name, task] of Object.entries(TEST_FUNCTIONS)) {
  const tpe = await leastValues(tune, task, "tpe", 100);
  const random = await leastValues(tune, task, "random", 100);
  const wins = tpe.filter((value, seed) => value < random[seed]).length;
  const [ours, theirs] = [tpe, random].map((values) => median(values).toPrecision(3));
  console.log(`  ${name}: TPE ${ours}, random ${theirs}; TPE wins ${wins} of 20`);
}

const { space } = TEST_FUNCTIONS["Styblinski-Tang, 10 dimensions"];
const objective = ({ params }) => params.x0;
const module = new URL("../test/support/objectives.js", import.meta.url);

/** Prints the time to the first result, and the mean of the last 100 trials. */
async function time(label, options) {
  const ends = [];
  const start = performance.now();
  await tune({
    nTrials: 1000,
    seed: 0,
    ...options,
    onTrialEnd: () => ends.push(performance.now()),
  });
  const each = (ends.at(-1) - ends.at(-101)) / 100;
  console.log(
    `  ${label}: ${each.toFixed(2)} ms (the first after ${(ends[0] - start).toFixed(0)} ms)`,
  );
}

console.log("Time for each trial of an objective that takes none");
await time("random, 10 parameters", { space, objective, sampler: "random" });
await time("TPE, 10 parameters, at 1,000 trials", { space, objective });
const studyDir = mkdtempSync(join(tmpdir(), "steady-rl-"));
await time("random, in a worker, three reports, on disk", {
  space: { x: search.float(0, 1) },
  objective: { module, export: "reporting" },
  sampler: "random",
  pruner: "none",
  nWorkers: 1,
  studyDir,
}).finally(() => rmSync(studyDir, { recursive: true }));
