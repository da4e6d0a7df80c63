import { group } from "d3-array";
import { basename, dirname, resolve } from "../../host/node.js";
import { CSV_NAME } from "../../callbacks/logging/log-value.js";
import type { Run } from "./read-runs.js";

/** Which runs are averaged: those known to differ only in their seed, those of one name, all or none. */
export type Grouping = "seeds" | "names" | "all" | "none";

export interface RunGroup {
  label: string;
  runs: Run[];
}

export function groupRuns(runs: Run[], grouping: Grouping): RunGroup[] {
  if (grouping === "all") return [{ label: "All runs", runs }];
  if (grouping === "none") return runs.map((run) => ({ label: nameOf(run), runs: [run] }));
  if (grouping === "names") {
    const byName = group(runs, (run) => nameOf(run).replace(/_\d+(?=[/\\]|$)/g, ""));
    return Array.from(byName, ([label, members]) => ({ label, runs: members }));
  }

  const groups = [...group(runs, (run) => (run.unknown ? run : keyOf(run))).values()];
  const labels = groups.map(([first]) => describe(first, runs));
  return groups.map((members, i) => {
    const isDistinct = labels.indexOf(labels[i]) === labels.lastIndexOf(labels[i]);
    return {
      label: isDistinct ? labels[i] : `${labels[i]} (${nameOf(members[0])})`,
      runs: members,
    };
  });
}

/** Why runs that look alike are not averaged, if there are any. */
export function whyNotAveraged(runs: Run[]): string[] {
  const uncertain = runs.filter((run) => run.unknown);
  return [...group(uncertain, keyOf).values()]
    .filter((members) => members.length > 1)
    .map(
      (members) =>
        `${members.map(nameOf).join(", ")} are drawn apart, since their logs cannot show that ` +
        `they have the same ${members[0].unknown}. To average them, give --group names or --group all.`,
    );
}

/** In the order of the settings' names, which a log need not keep. */
function keyOf({ hyperparameters }: Run): string {
  const settings = Object.entries(hyperparameters).filter(([name]) => name !== "seed");
  return JSON.stringify(settings.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function nameOf({ path }: Run): string {
  if (basename(path) !== CSV_NAME) return path;
  return dirname(path) === "." ? basename(resolve()) : dirname(path);
}

/** The algorithm and the env, then the options that set the run apart from others of that algorithm. */
function describe({ hyperparameters, isFromLog }: Run, runs: Run[]): string {
  const { algorithm, env, ...options } = hyperparameters;
  if (typeof algorithm !== "string") return "Unknown settings";
  const peers = runs
    .filter((run) => run.isFromLog === isFromLog)
    .map((run) => run.hyperparameters)
    .filter((peer) => peer.algorithm === algorithm);
  const differences = Object.entries(options)
    .filter(([name, value]) => name !== "seed" && peers.some((peer) => peer[name] !== value))
    .map(([name, value]) => `${name} ${String(value)}`);
  return [typeof env === "string" ? `${algorithm} on ${env}` : algorithm, ...differences].join(
    ", ",
  );
}
