import { basename, dirname, resolve } from "node:path";
import { group } from "d3-array";
import { CSV_NAME } from "../../../callbacks/logging/log-value.js";
import type { Run } from "./read-runs.js";

/** Which runs are averaged: those that differ only in their seed, all of them, or none. */
export type Grouping = "seeds" | "all" | "none";

export interface RunGroup {
  label: string;
  runs: Run[];
}

export function groupRuns(runs: Run[], grouping: Grouping): RunGroup[] {
  if (grouping === "all") return [{ label: "All runs", runs }];
  if (grouping === "none") return runs.map((run) => ({ label: nameOf(run), runs: [run] }));

  // In the order of their names, since some come from the log in one run and from the config in another.
  const settings = ({ hyperparameters }: Run): string =>
    JSON.stringify(
      Object.entries(hyperparameters)
        .filter(([name]) => name !== "seed")
        .sort(),
    );
  const groups = [...group(runs, settings).values()];
  return groups.map((members) => ({ label: describe(members[0], runs), runs: members }));
}

export function nameOf({ path }: Run): string {
  if (basename(path) !== CSV_NAME) return path;
  return dirname(path) === "." ? basename(resolve()) : dirname(path);
}

/** The algorithm and the env, then the options that set the run apart from others of that algorithm. */
function describe({ hyperparameters }: Run, runs: Run[]): string {
  const { algorithm, env, ...options } = hyperparameters;
  if (typeof algorithm !== "string") return "Unknown settings";
  const peers = runs
    .map((run) => run.hyperparameters)
    .filter((peer) => peer.algorithm === algorithm);
  const differences = Object.entries(options)
    .filter(([name, value]) => name !== "seed" && peers.some((peer) => peer[name] !== value))
    .map(([name, value]) => `${name} ${String(value)}`);
  return [typeof env === "string" ? `${algorithm} on ${env}` : algorithm, ...differences].join(
    ", ",
  );
}
