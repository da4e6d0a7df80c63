import { LogError, inspect } from "../../core/index.js";
import { nearestName } from "../../core/options/index.js";
import type { Chart, Report, Span } from "../report.js";
import { combine, sharedTimesteps, thin } from "./curve-statistics.js";
import { nameOf, type RunGroup } from "./group-runs.js";
import type { Curve } from "./read-curves.js";
import type { Run } from "./read-runs.js";

/** The curves of one group of runs. */
export interface Series {
  label: string;
  /** See `colourOf`. */
  colour: number;
  curves: Curve[];
}

const FIRST_KEYS = ["rollout/ep_rew_mean", "eval/mean_reward"];
const COUNTERS = ["time/episodes", "time/iterations", "time/time_elapsed", "train/n_updates"];
const NAMES_IN_LEGEND = 3;

/** The last thinned form of each curve, since most of a dashboard's runs stand still. */
const thinned = new WeakMap<Curve, { stamp: string; curve: Curve }>();

/** The keys to draw: `wanted`, or by default all but the plain counters. */
export function chooseKeys(runs: Run[], wanted?: readonly string[]): readonly string[] {
  const logged = [...new Set(runs.flatMap((run) => [...run.curves.keys()]))];
  const missing = wanted?.find((key) => !logged.includes(key));
  if (missing !== undefined) {
    throw new LogError(
      `No run logged ${inspect(missing)}. Did you mean ${inspect(nearestName(missing, logged))}?`,
    );
  }
  const shown = logged.filter((key) => !COUNTERS.includes(key)).sort();
  return [...new Set(wanted ?? [...FIRST_KEYS.filter((key) => shown.includes(key)), ...shown])];
}

export function seriesOf(key: string, groups: RunGroup[], span?: Span): Series[] {
  const thinOnce = (curve: Curve): Curve => {
    const stamp = String([curve.x.length, span]);
    if (thinned.get(curve)?.stamp !== stamp)
      thinned.set(curve, { stamp, curve: thin(curve, span) });
    return thinned.get(curve)!.curve;
  };
  return groups
    .map(({ label, runs }, colour) => {
      const curves = runs.flatMap((run) => run.curves.get(key) ?? []).map(thinOnce);
      return { label, colour, curves };
    })
    .filter(({ curves }) => curves.length > 0);
}

/** A chart for each key, on which each group is its mean, in a band of one standard deviation. */
export function curveCharts(
  groups: RunGroup[],
  keys: readonly string[],
  span?: Span,
): Required<Pick<Report, "legend" | "charts">> {
  const charts = keys.map((title): Chart => {
    const series = seriesOf(title, groups, span);
    const x = sharedTimesteps(series.flatMap(({ curves }) => curves));
    const lines = series.map(({ label, colour, curves }) => {
      const { y, spread } = combine(curves, x);
      return { label, colour, y: short(y), ...(curves.length > 1 && { spread: short(spread) }) };
    });
    return { title, unit: "timesteps", x: x.map(Math.round), lines };
  });
  return { legend: groups.map(legendOf), charts };
}

/** To more digits than a readout shows, in fewer than half the bytes. */
function short(values: number[]): (number | null)[] {
  return values.map((value) => (Number.isNaN(value) ? null : +value.toPrecision(7)));
}

function legendOf({ label, runs }: RunGroup): { label: string; details: string } {
  const names = runs.slice(0, NAMES_IN_LEGEND).map(nameOf).join(", ");
  if (runs.length === 1) return { label, details: names === label ? "" : names };
  const more = runs.length > NAMES_IN_LEGEND ? ", …" : "";
  return { label, details: `mean ± deviation of ${runs.length} runs: ${names}${more}` };
}
