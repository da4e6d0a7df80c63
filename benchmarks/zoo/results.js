// The finished runs, one to a line of results.jsonl.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";

const FILE = new URL("results.jsonl", import.meta.url);

export function readResults() {
  const lines = existsSync(FILE) ? readFileSync(FILE, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export function addResult(run) {
  appendFileSync(FILE, `${JSON.stringify(run)}\n`);
}

/** In order of seed. A run counts only while its settings are exactly those asked for. */
export function runsOf(results, library, settings) {
  return results
    .filter((run) => run.library === library && isDeepStrictEqual(run.settings, settings))
    .sort((a, b) => a.seed - b.seed);
}
