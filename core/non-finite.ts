import type { Batch } from "./batch.js";

export const LARGEST_FLOAT32 = 3.4028234663852886e38;

/** What `fitsFloat32` accepts, to end the sentence "… must be". */
export const FLOAT32_NUMBER = "a finite number within float32's ±3.4e38";

/** Networks and buffers hold float32, in which any larger number is infinite. */
export function fitsFloat32(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) <= LARGEST_FLOAT32;
}

/**
 * The first element of `batch` that is NaN or larger in size than `limit`, with words such as
 * `NaN at element 0 of key "a"`. By default the limit is what a network's float32 can hold.
 */
export function findNonFinite(
  batch: Batch<unknown>,
  limit = LARGEST_FLOAT32,
): { row: number; what: string } | undefined {
  for (let leaf = 0; leaf < batch.columns.length; leaf++) {
    const column = batch.columns[leaf];
    if (!(column instanceof Float32Array || column instanceof Float64Array)) continue;
    for (let i = 0; i < column.length; i++) {
      if (Math.abs(column[i]) <= limit) continue;
      const { path, space } = batch.space.leaves[leaf];
      const size = Number.isNaN(column[i]) ? "" : " (beyond float32's ±3.4e38)";
      return {
        row: Math.floor(i / space.size),
        what: `${column[i]} at element ${i % space.size}${path && ` of key "${path}"`}${size}`,
      };
    }
  }
  return undefined;
}
