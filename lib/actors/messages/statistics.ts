import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { RunningMeanStd } from "../../../core/transforms/running-mean-std.js";
import { RunningSpread } from "../../../core/transforms/running-spread.js";

/** A normaliser's statistics as one flat array: for each part its count, means, variances and any extremes and settled spreads. */
export class FlatStatistics {
  readonly size: number;
  readonly #parts: readonly RunningMeanStd[];

  constructor(normalizer: Normalizer | undefined) {
    const parts = normalizer ? [...normalizer.leafRms, normalizer.retRms] : [];
    this.#parts = parts.filter((rms) => rms !== undefined);
    this.size = this.#parts.reduce(
      (size, rms) => size + 1 + listsOf(rms).length * rms.mean.length,
      0,
    );
  }

  write(out: Float64Array): void {
    this.#each(out, (rms, lists, at) => {
      out[at] = rms.count;
      listsOf(rms).forEach((list, i) => lists[i].set(list));
    });
  }

  read(flat: Float64Array): void {
    this.#each(flat, (rms, [mean, variance, min, max, settled], at) => {
      rms.set({ mean, var: variance, min, max, settled, count: flat[at] });
    });
  }

  /** Turns what `write` gave earlier into the statistics of only the rows seen since. */
  since(flat: Float64Array): void {
    this.#each(flat, (rms, [means, variances, min, max], at) => {
      if (rms instanceof RunningSpread) {
        min.set(rms.min);
        max.set(rms.max);
      }
      const before = flat[at];
      const rows = (flat[at] = Math.round(rms.count - before));
      for (let i = 0; i < means.length && rows > 0; i++) {
        const drift = rms.mean[i] - means[i];
        const offset = (drift * rms.count) / rows;
        const squares = (rms.var[i] + drift * drift) * rms.count - variances[i] * before;
        means[i] += offset;
        variances[i] = Math.max(0, squares / rows - offset * offset);
      }
    });
  }

  /** Takes in rows that another normaliser has seen. */
  merge(flat: Float64Array): void {
    this.#each(flat, (rms, [means, variances, min, max], at) => {
      if (!(flat[at] > 0)) return;
      if (rms instanceof RunningSpread) rms.widen(min, max);
      rms.count += flat[at];
      const share = flat[at] / rms.count;
      for (let i = 0; i < means.length; i++) {
        const shift = means[i] - rms.mean[i];
        const spread = Math.max(0, variances[i]);
        rms.mean[i] += shift * share;
        rms.var[i] = (rms.var[i] + shift * shift * share) * (1 - share) + spread * share;
      }
    });
  }

  #each(
    flat: Float64Array,
    visit: (rms: RunningMeanStd, lists: Float64Array[], at: number) => void,
  ): void {
    let end = 0;
    for (const rms of this.#parts) {
      const at = end++;
      const lists = listsOf(rms).map(({ length }) => flat.subarray(end, (end += length)));
      visit(rms, lists, at);
    }
  }
}

function listsOf(rms: RunningMeanStd): Float64Array[] {
  return [
    rms.mean,
    rms.var,
    ...(rms instanceof RunningSpread ? [rms.min, rms.max, rms.settled] : []),
  ];
}
