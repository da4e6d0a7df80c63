import { max } from "d3-array";
import { hidePasswords } from "../../core/index.js";
import type { Study } from "../../tuning/study/study.js";
import { signOf } from "../../tuning/study/trial-record.js";
import { nameOf } from "../plot/group-runs.js";
import type { Run } from "../plot/read-runs.js";
import { formatNumber, type Chart, type Table } from "../report.js";

const MAX_TRIAL_ROWS = 500;

/** How far each run has come, its evaluations, and the settings in which the runs differ. */
export function runsTable(runs: readonly Run[]): Table {
  const differing = [...new Set(runs.flatMap((run) => Object.keys(run.hyperparameters)))].filter(
    (name) =>
      name !== "stoppedAt" &&
      runs.some((run) => run.hyperparameters[name] !== runs[0].hyperparameters[name]),
  );
  const heads = ["run", "state", "timesteps", "reward", "last evaluation", "best evaluation"];
  const rows = runs.map((run) => {
    const { curves, hyperparameters, isLive } = run;
    const scores = curves.get("eval/mean_reward")?.y ?? [];
    return [
      nameOf(run),
      isLive ? "training" : "stoppedAt" in hyperparameters ? "stopped" : "ended",
      max(curves.values(), ({ x }) => x.at(-1)),
      curves.get("rollout/ep_rew_mean")?.y.at(-1),
      ...[scores.at(-1), max(scores)],
      ...differing.map((name) => hyperparameters[name]),
    ];
  });
  return tableOf("Runs", [...heads, ...differing], rows);
}

/** A search's trials, the best first. */
export function trialsTable(name: string, study: Study): Table {
  const names = Object.keys(study.header.space);
  const ranked = study.ranked();
  const rows = ranked
    .slice(0, MAX_TRIAL_ROWS)
    .map(({ number, state, value, seconds, params, error }) => [
      ...[number, state, value, seconds],
      ...names.map((one) => params[one]),
      error?.split("\n")[0],
    ]);
  const which = ranked.length > rows.length ? `The best ${rows.length} trials` : "Trials";
  return tableOf(
    `${which} of ${name}`,
    ["trial", "state", "value", "seconds", ...names, "error"],
    rows,
  );
}

export function trialsChart(name: string, { trials, header }: Study): Chart {
  const sign = signOf(header.direction);
  const values = trials.map(({ state, value }) => (state === "complete" ? value! : null));
  let best: number | null = null;
  const bests = values.map((value) =>
    value !== null && (best === null || sign * value > sign * best) ? (best = value) : best,
  );
  return {
    title: `Trials of ${name}`,
    unit: "trial",
    x: trials.map(({ number }) => number),
    lines: [
      { label: "this trial", colour: 0, y: values, style: "dots" },
      { label: "best so far", colour: 1, y: bests },
    ],
  };
}

/** Records as rows, under the keys that they have. */
export function recordsTable(title: string, records: readonly Record<string, unknown>[]): Table {
  const heads = [...new Set(records.flatMap(Object.keys))];
  const rows = records.map((record) => heads.map((head) => record[head]));
  return tableOf(title, heads, rows);
}

/** It leaves out the columns that are empty. */
function tableOf(title: string, heads: string[], rows: unknown[][]): Table {
  const cells = rows.map((row) => row.map(textOf));
  const isUsed = heads.map((_, column) => cells.some((row) => row[column] !== ""));
  return { title, rows: [heads, ...cells].map((row) => row.filter((_, i) => isUsed[i])) };
}

function textOf(value: unknown): string {
  if (typeof value === "number") return formatNumber(value);
  if (value === undefined || value === null) return "";
  return hidePasswords(typeof value === "string" ? value : JSON.stringify(value));
}
