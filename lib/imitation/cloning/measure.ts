import type { Normalizer } from "../../../core/transforms/normalizer.js";
import { countedRows } from "../../buffers/counted-rows.js";
import type { Course } from "./course.js";

const ROWS_AT_ONCE = 256;

/**
 * Adds a course to the statistics, as stepping an env through its episodes would, but for the steps
 * that they hold already. Returns a function that undoes it.
 */
export function measure({ lessons, rows }: Course, normalizer: Normalizer): () => void {
  const { rewards, bounds } = lessons.steps;
  const before = normalizer.getStatistics();
  const counted = countedRows(normalizer, rewards);
  const fresh = rows.filter((row) => !counted[row]);
  for (let first = 0; first < fresh.length && normalizer.options.normObs; first += ROWS_AT_ONCE) {
    lessons.measure(fresh.subarray(first, first + ROWS_AT_ONCE));
  }
  // Zeros throughout are rewards that were left out, and say nothing of the env's scale.
  if (rewards.some((reward) => reward !== 0)) {
    const returns = discountedSums(rewards, bounds, normalizer.options.gamma);
    normalizer.retRms.update(Float64Array.from(fresh, (row) => returns[row]));
  }
  for (const row of fresh) counted[row] = 1;
  return () => {
    normalizer.setStatistics(before);
    for (const row of fresh) counted[row] = 0;
  };
}

/** For each step, what VecNormalize takes for the return: the episode's rewards so far, discounted. */
function discountedSums(rewards: Float64Array, bounds: Int32Array, gamma: number): Float64Array {
  const sums = rewards.slice();
  for (let episode = 1; episode < bounds.length; episode++) {
    for (let row = bounds[episode - 1] + 1; row < bounds[episode]; row++) {
      sums[row] += gamma * sums[row - 1];
    }
  }
  return sums;
}
