import { bisectLeft, deviation, mean, range, sort } from "d3-array";
import type { Span } from "../report.js";
import type { Curve } from "./read-curves.js";

/** A mean over runs, with their standard deviation at each point. It is NaN where no run has got to. */
export interface SpreadCurve extends Curve {
  spread: number[];
}

/** About one for each two pixels of a chart. */
const MAX_POINTS = 300;

/** Puts a curve in order of time. Of a long one, it keeps what lies in `span`, averaged down to few enough points. */
export function thin({ x, y }: Curve, span?: Span): Curve {
  if (x.length <= MAX_POINTS) {
    const order = range(x.length).sort((a, b) => x[a] - x[b]);
    return { x: order.map((i) => x[i]), y: order.map((i) => y[i]) };
  }
  let [least, most] = [Infinity, -Infinity];
  for (const timestep of x) [least, most] = [Math.min(least, timestep), Math.max(most, timestep)];
  const [from, to] = [Math.max(least, span?.[0] ?? least), Math.min(most, span?.[1] ?? most)];
  const [xs, ys, counts] = [0, 1, 2].map(() => new Float64Array(MAX_POINTS));
  const scale = MAX_POINTS / (to - from || 1);
  for (let i = 0; i < x.length; i++) {
    if (x[i] < from || x[i] > to) continue;
    const bin = Math.min(Math.floor((x[i] - from) * scale), MAX_POINTS - 1);
    xs[bin] += x[i];
    ys[bin] += y[i];
    counts[bin]++;
  }
  const used = range(MAX_POINTS).filter((bin) => counts[bin] > 0);
  return {
    x: used.map((bin) => xs[bin] / counts[bin]),
    y: used.map((bin) => ys[bin] / counts[bin]),
  };
}

/** Few enough of the timesteps at which curves were logged, with the ends of each. */
export function sharedTimesteps(curves: readonly Curve[]): number[] {
  const logged = sort(new Set(curves.flatMap((curve) => curve.x)));
  const stride = Math.ceil(logged.length / MAX_POINTS);
  const ends = new Set(curves.flatMap(({ x }) => [x[0], x.at(-1)]));
  return logged.filter((timestep, i) => i % stride === 0 || ends.has(timestep));
}

/** Averages curves that were logged at different timesteps. Each counts only as far as it goes. */
export function combine(curves: readonly Curve[], x = sharedTimesteps(curves)): SpreadCurve {
  const values = x.map((timestep) => curves.map((curve) => valueAt(curve, timestep)));
  return {
    x,
    y: values.map((ofRuns) => mean(ofRuns) ?? NaN),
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
