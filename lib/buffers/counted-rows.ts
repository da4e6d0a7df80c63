import type { Normalizer } from "../../core/transforms/normalizer.js";

/** A step of a dataset. The dataset is known by its array of rewards, which has one for each step. */
export interface DatasetRow {
  readonly rewards: Float64Array;
  readonly row: number;
}

/** The step that each transition of `dataset.transitions()` was made from. */
export const TRANSITION_ROWS = new WeakMap<object, DatasetRow>();

const COUNTED = new WeakMap<Normalizer, WeakMap<Float64Array, Uint8Array>>();

/**
 * A flag for each step of a dataset, to be set once `normalizer` has taken it in. So a step counts
 * once, however often it is cloned or put in a replay buffer.
 */
export function countedRows(normalizer: Normalizer, rewards: Float64Array): Uint8Array {
  if (!COUNTED.has(normalizer)) COUNTED.set(normalizer, new WeakMap());
  const datasets = COUNTED.get(normalizer)!;
  if (!datasets.has(rewards)) datasets.set(rewards, new Uint8Array(rewards.length));
  return datasets.get(rewards)!;
}
