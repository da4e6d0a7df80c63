import { clamp } from "../../../core/arrays.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { PolicyInputs } from "../../acting/input-slots.js";

/**
 * Segments hold what the network saw. So each also holds the means and scales of the model's
 * normaliser at the end of its rollout, by which a replay brings it to those of today.
 */
export class SegmentUnits {
  /** A row for each env: the unit of rewards, then a mean and a scale for each element. */
  readonly stored: Float64Array;
  readonly #preprocessing: Preprocessing | undefined;
  readonly #width: number;

  constructor(preprocessing: Preprocessing | undefined, nEnvs: number) {
    const sizes = preprocessing?.normalizer?.leafRms.map((rms) => rms?.mean.length ?? 0) ?? [];
    this.#preprocessing = preprocessing;
    this.#width = preprocessing?.isOwn ? sizes.reduce((width, size) => width + 2 * size, 1) : 0;
    this.stored = new Float64Array(nEnvs * this.#width);
  }

  /** Every env's segment is in today's units. */
  note(): void {
    const { stored } = this;
    for (let at = 0; at < stored.length;) {
      const normalizer = this.#preprocessing!.normalizer!;
      stored[at++] = normalizer.rewardUnit;
      for (const rms of normalizer.leafRms) {
        for (let i = 0; rms && i < rms.mean.length; i++) {
          stored[at++] = rms.mean[i];
          stored[at++] = normalizer.scaleOf(rms, i);
        }
      }
    }
  }

  /** What takes the rewards of an env's segment to today's units. */
  rewardFactor(env: number): number {
    if (this.#width === 0) return 1;
    return this.stored[env * this.#width] / this.#preprocessing!.valueUnit;
  }

  /** Rewrites every `stride`th row of `inputs` from `first` on, which are of `env`'s segment. */
  convert(env: number, inputs: PolicyInputs, first: number, stride = Infinity): void {
    if (this.#width === 0) return;
    const { normalizer, stack } = this.#preprocessing!;
    let from = env * this.#width + 1;
    normalizer!.leafRms.forEach((rms, leaf) => {
      if (!rms) return;
      const { data } = inputs.slots.observations[leaf];
      const size = rms.mean.length;
      const { slots, run } = stack?.layouts[leaf] ?? { slots: 1, run: size };
      const high = normalizer!.clipOf(rms);
      for (let i = 0; i < size; i++, from += 2) {
        const scale = normalizer!.scaleOf(rms, i);
        const shift = (this.stored[from] - rms.mean[i]) * scale;
        const factor = this.stored[from + 1] && scale / this.stored[from + 1];
        const oldest = (i - (i % run)) * slots + (i % run);
        for (
          let start = first * size * slots;
          start < data.length;
          start += stride * size * slots
        ) {
          for (let age = slots - 1, at = start + oldest; age >= 0; age--, at += run) {
            // Frames from before an episode's start stay zeros.
            if (age === 0 || data[at] !== 0)
              data[at] = clamp(data[at] * factor + shift, -high, high);
          }
        }
      }
    });
  }
}
