import type { Random } from "../../core/random.js";
import { indexOfChoice, type Params, type SearchSpace } from "../search-space.js";
import type { TrialRecord } from "../study/trial-record.js";
import { ParzenDensity, type Axis } from "./parzen.js";
import { UnitScale } from "./unit-scale.js";

/** How parameters are chosen. */
export type SamplerOptions =
  | { type: "random" }
  | {
      type: "tpe";
      /** Trials that are drawn at random first. Defaults to 10. */
      nStartupTrials?: number;
      /** Points that are weighed for each trial. Defaults to 24. */
      nCandidates?: number;
    };

const GOOD_SHARE = 0.1;
const MOST_GOOD = 25;

interface Coordinate extends Axis {
  readonly name: string;
  encode(value: unknown): number;
  decode(coordinate: number): unknown;
}

/**
 * Draws at random, or by the tree-structured Parzen estimator (Bergstra et al. 2011, "Algorithms for
 * Hyper-Parameter Optimization"): of some points near the good trials, it takes the one with the
 * highest ratio of the good trials' density to that of the rest.
 */
export class Sampler {
  readonly #options: SamplerOptions;
  readonly #axes: readonly Coordinate[];
  readonly #points = new WeakMap<Params, Float64Array>();
  readonly #tried = new Set<string>();

  constructor(space: SearchSpace, options: SamplerOptions) {
    this.#options = options;
    this.#axes = coordinatesOf(space);
  }

  /** `ranked` holds every trial so far, best first, as `rankTrials` orders them. */
  suggest(ranked: readonly TrialRecord[], random: Random): Params {
    const options = this.#options;
    const nScored = ranked.findLastIndex(({ value }) => value !== undefined) + 1;
    if (
      options.type === "random" ||
      nScored === 0 ||
      ranked.length < (options.nStartupTrials ?? 10)
    ) {
      return this.#decode(new ParzenDensity(this.#axes, []).sample(random));
    }

    // Failed and running trials count among the rest, which steers new ones away from both.
    const points = ranked.map(({ params }) => this.#pointOf(params));
    const nGood = Math.min(Math.ceil(GOOD_SHARE * nScored), MOST_GOOD);
    const good = new ParzenDensity(this.#axes, points.slice(0, nGood));
    const rest = new ParzenDensity(this.#axes, points.slice(nGood));
    const candidates = Array.from({ length: options.nCandidates ?? 24 }, () => {
      const params = this.#decode(good.sample(random));
      const point = this.#encode(params);
      const isRepeat = Number(this.#tried.has(point.join()));
      return { params, isRepeat, gain: good.logDensity(point) - rest.logDensity(point) };
    });
    return candidates.sort((a, b) => a.isRepeat - b.isRepeat || b.gain - a.gain)[0].params;
  }

  #pointOf(params: Params): Float64Array {
    let point = this.#points.get(params);
    if (!point) {
      this.#points.set(params, (point = this.#encode(params)));
      this.#tried.add(point.join());
    }
    return point;
  }

  #encode(params: Params): Float64Array {
    return Float64Array.from(this.#axes, (axis) => axis.encode(params[axis.name]));
  }

  #decode(point: Float64Array): Params {
    return Object.fromEntries(this.#axes.map((axis, i) => [axis.name, axis.decode(point[i])]));
  }
}

function coordinatesOf(space: SearchSpace): Coordinate[] {
  return Object.entries(space).map(([name, dimension]): Coordinate => {
    if (dimension.type === "choice") {
      return {
        name,
        nChoices: dimension.values.length,
        leastWidth: 0,
        encode: (value) => indexOfChoice(dimension, value),
        decode: (index) => dimension.values[index],
      };
    }
    const { low, high, step } = dimension;
    const scale = new UnitScale(dimension);
    return {
      name,
      nChoices: 0,
      leastWidth: (0.5 * step) / (high - low + step),
      encode: (value) => scale.toUnit(value as number),
      decode: (unit) => scale.fromUnit(unit),
    };
  });
}
