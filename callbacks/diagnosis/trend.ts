import { joinPoints, type CurvePoint } from "./training-history.js";

/** How the returns of training were moving when it ended. */
export interface Trend {
  /** `"fell"` means that over half of what had been gained was lost again. */
  direction: "rising" | "level" | "fell";
  /** The mean return in the fifth of training before the last, or in the best fifth if it fell. */
  from: number;
  /** The mean return in the last fifth. */
  to: number;
}

const PARTS = 5;
const MIN_EPISODES = 5;
/** A change must be this many standard errors, and this share of the curve's whole height. */
const [MIN_ERRORS, MIN_SHARE] = [3, 0.05];

/** Null if too few episodes ended to tell. */
export function trendOf(curve: readonly CurvePoint[], firstTimestep: number): Trend | null {
  const span = (curve.at(-1)?.timestep ?? 0) - firstTimestep;
  const parts = Array.from({ length: PARTS }, (_, part) =>
    curve.filter(
      ({ timestep }) => Math.ceil((PARTS * (timestep - firstTimestep)) / span) === part + 1,
    ),
  ).flatMap((points) => (points.length > 0 ? points.reduce(joinPoints) : []));
  if (parts.length < PARTS || parts.some(({ episodes }) => episodes < MIN_EPISODES)) return null;

  const [middle, before, last] = parts.slice(-3);
  const best = parts.reduce((a, b) => (b.meanReward > a.meanReward ? b : a));
  const height = best.meanReward - Math.min(...parts.map(({ meanReward }) => meanReward));
  const to = last.meanReward;
  // Where episodes are few, a steady rise stands out from the noise only over two fifths.
  const isClear = exceeds(last, before, 0) || exceeds(last, middle, 0);
  if (last === best && isClear && to - before.meanReward > MIN_SHARE * height) {
    return { direction: "rising", from: before.meanReward, to };
  }
  return exceeds(best, parts[0], 0) && exceeds(best, last, height / 2)
    ? { direction: "fell", from: best.meanReward, to }
    : { direction: "level", from: before.meanReward, to };
}

function exceeds(a: CurvePoint, b: CurvePoint, margin: number): boolean {
  const error = Math.sqrt(a.variance / (a.episodes - 1) + b.variance / (b.episodes - 1));
  return a.meanReward - b.meanReward > Math.max(margin, MIN_ERRORS * error);
}
