import type { Batch } from "../../core/batch.js";
import { SpaceError } from "../../core/errors.js";

/** Says where `batch` holds NaN, an infinity or a number too large for float32, if it does. */
export function findNonFinite(batch: Batch<unknown>): { row: number; what: string } | undefined {
  for (let leaf = 0; leaf < batch.columns.length; leaf++) {
    const column = batch.columns[leaf];
    if (!(column instanceof Float32Array || column instanceof Float64Array)) continue;
    for (let i = 0; i < column.length; i++) {
      if (Math.abs(column[i]) <= 3.4028234663852886e38) continue;
      const { path, space } = batch.space.leaves[leaf];
      return {
        row: Math.floor(i / space.size),
        what: `${column[i]} as element ${i % space.size}${path && ` of ${path}`}`,
      };
    }
  }
  return undefined;
}

export function checkFinite(observations: Batch<unknown>): void {
  const bad = findNonFinite(observations);
  if (!bad) return;
  throw new SpaceError(
    `${observations.size > 1 ? `Observation ${bad.row}` : "The observation"} has ${bad.what}, ` +
      `but a policy needs finite numbers.`,
  );
}
