import type { Random } from "../../core/random.js";

/** One coordinate of a point: a choice's index, or else a number from 0 to 1. */
export interface Axis {
  /** 0 for a number. */
  readonly nChoices: number;
  /** The least width of a number's kernel, which lets an int reach its neighbours. */
  readonly leastWidth: number;
}

/**
 * A density made of one kernel around each point, and a uniform one so that no place is ruled out.
 * A kernel spans all axes, so it keeps what goes well together: for numbers a normal cut off at 0
 * and 1, and for choices the point's own with some chance of any other.
 */
export class ParzenDensity {
  readonly #axes: readonly Axis[];
  readonly #points: readonly Float64Array[];
  readonly #widths: Float64Array;
  /** How often a kernel draws its choice afresh. */
  readonly #redrawChance: number;
  /** Each kernel's log-density at its centre. */
  readonly #logPeaks: Float64Array;
  /** What a differing choice takes off that. */
  readonly #mismatches: Float64Array;
  readonly #logUniform: number;

  constructor(axes: readonly Axis[], points: readonly Float64Array[]) {
    this.#axes = axes;
    this.#points = points;
    const n = Math.max(1, points.length);
    // It shrinks as in Scott's rule, and stays wide while there are only a few points.
    const width = Math.max(0.1 * n ** (-1 / (axes.length + 4)), 0.5 / (n + 2));
    this.#widths = Float64Array.from(axes, ({ leastWidth }) => Math.max(width, leastWidth));
    const redrawChance = (this.#redrawChance = Math.max(0.2, 1 / (n + 1)));
    const ofOwn = (nChoices: number): number => 1 - redrawChance + redrawChance / nChoices;
    this.#mismatches = Float64Array.from(axes, ({ nChoices }) =>
      nChoices ? Math.log((ofOwn(nChoices) * nChoices) / redrawChance) : 0,
    );
    this.#logUniform = axes.reduce((sum, { nChoices }) => sum - Math.log(nChoices || 1), 0);
    this.#logPeaks = new Float64Array(points.length);
    axes.forEach(({ nChoices }, axis) => {
      const sigma = this.#widths[axis];
      for (let i = 0; i < points.length; i++) {
        const centre = points[i][axis];
        const peak = nChoices ? ofOwn(nChoices) : 1 / (sigma * massWithinBounds(centre, sigma));
        this.#logPeaks[i] += Math.log(peak);
      }
    });
  }

  sample(random: Random): Float64Array {
    // One past the last point is the uniform kernel.
    const centre = this.#points.at(random.integer(this.#points.length + 1));
    return Float64Array.from(this.#axes, ({ nChoices }, axis) => {
      if (nChoices) {
        const keeps = centre && random.uniform() > this.#redrawChance;
        return keeps ? centre[axis] : random.integer(nChoices);
      }
      if (!centre) return random.uniform();
      for (;;) {
        const drawn = centre[axis] + this.#widths[axis] * random.normal();
        if (drawn >= 0 && drawn <= 1) return drawn;
      }
    });
  }

  logDensity(at: Float64Array): number {
    const [points, widths, mismatches] = [this.#points, this.#widths, this.#mismatches];
    // A running log-sum-exp: `sum` is in units of exp(most).
    let most = this.#logUniform;
    let sum = 1;
    for (let i = 0; i < points.length; i++) {
      const point = points[i];
      let term = this.#logPeaks[i];
      for (let axis = 0; axis < at.length; axis++) {
        const gap = at[axis] - point[axis];
        if (mismatches[axis] === 0) term -= (0.5 * gap * gap) / (widths[axis] * widths[axis]);
        else if (gap !== 0) term -= mismatches[axis];
      }
      if (term > most) {
        sum = sum * Math.exp(most - term) + 1;
        most = term;
      } else if (term > most - 20) sum += Math.exp(term - most);
    }
    return most + Math.log(sum / (points.length + 1));
  }
}

/** The integral of exp(−z²/2) over 0 to 1, in units of sigma. */
function massWithinBounds(centre: number, sigma: number): number {
  return (
    Math.sqrt(2 * Math.PI) * (1 - normalTail(centre / sigma) - normalTail((1 - centre) / sigma))
  );
}

/** P(Z > z) for z ≥ 0, by a logistic curve. It is within 0.0002, ample for ranking candidates. */
function normalTail(z: number): number {
  return z > 4 ? 0 : 1 / (1 + Math.exp(1.5976 * z + 0.070566 * z * z * z));
}
