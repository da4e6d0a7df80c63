import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { RunningMeanStd } from "../../../core/transforms/running-mean-std.js";

/** A normaliser's statistics as one flat array: for each part its count, means and variances. */
export class FlatStatistics {
  readonly size: number;
  readonly #parts: readonly RunningMeanStd[];

  constructor(normalizer: Normalizer | undefined) {
    const parts = normalizer ? [...normalizer.leafRms, normalizer.retRms] : [];
    this.#parts = parts.filter((rms) => rms !== undefined);
    this.size = this.#parts.reduce((size, { mean }) => size + 1 + 2 * mean.length, 0);
  }

  write(out: Float64Array): void {
    this.#each(out, (rms, means, variances, at) => {
      out[at] = rms.count;
      means.set(rms.mean);
      variances.set(rms.var);
    });
  }

  read(flat: Float64Array): void {
    this.#each(flat, (rms, mean, variance, at) => {
      rms.set({ mean, var: variance, count: flat[at] });
    });
  }

  /** Turns what `write` gave earlier into the statistics of only the rows seen since. */
  since(flat: Float64Array): void {
    this.#each(flat, (rms, means, variances, at) => {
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
    this.#each(flat, (rms, means, variances, at) => {
      if (!(flat[at] > 0)) return;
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
    visit: (rms: RunningMeanStd, means: Float64Array, variances: Float64Array, at: number) => void,
  ): void {
    let at = 0;
    for (const rms of this.#parts) {
      const middle = at + 1 + rms.mean.length;
      const end = middle + rms.mean.length;
      visit(rms, flat.subarray(at + 1, middle), flat.subarray(middle, end), at);
      at = end;
    }
  }
}
