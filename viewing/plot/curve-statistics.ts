import { bisectLeft, deviation, mean, range, sort } from "d3-array";
import type { Curve } from "./read-runs.js";

/** A mean over runs, with their standard deviation at each point. */
export interface SpreadCurve extends Curve {
  spread: number[];
}

/** About one for each two pixels of a chart. */
const MAX_POINTS = 300;

/** Puts a curve in order of time, and averages neighbours until it has few enough points to draw. */
export function thin({ x, y }: Curve): Curve {
  const order = range(x.length).sort((a, b) => x[a] - x[b]);
  const size = Math.ceil(x.length / MAX_POINTS);
  const bins = range(0, x.length, size).map((first) => order.slice(first, first + size));
  const means = (values: number[]): number[] => bins.map((bin) => mean(bin, (i) => values[i])!);
  return { x: means(x), y: means(y) };
}

/** Averages curves that were logged at different timesteps. Each counts only as far as it goes. */
export function combine(curves: readonly Curve[]): SpreadCurve {
  const logged = sort(new Set(curves.flatMap((curve) => curve.x)));
  const stride = Math.ceil(logged.length / MAX_POINTS);
  const x = logged.filter((_, i) => i % stride === 0 || i === logged.length - 1);
  const values = x.map((timestep) => curves.map((curve) => valueAt(curve, timestep)));
  return {
    x,
    y: values.map((ofRuns) => mean(ofRuns)!),
    spread: values.map((ofRuns) => deviation(ofRuns) ?? 0),
  };
}

function valueAt({ x, y }: Curve, timestep: number): number | undefined {
  const next = bisectLeft(x, timestep);
  if (x[next] === timestep) return y[next];
  if (next === 0 || next === x.length) return undefined;
  const fraction = (timestep - x[next - 1]) / (x[next] - x[next - 1]);
  return y[next - 1] + fraction * (y[next] - y[next - 1]);
}
