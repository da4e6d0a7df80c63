import type { Batch } from "../../core/batch.js";
import { SpaceError } from "../../core/errors.js";
import { findNonFinite } from "../../core/non-finite.js";

export function checkFinite(observations: Batch<unknown>): void {
  const bad = findNonFinite(observations);
  if (!bad) return;
  throw new SpaceError(
    `${observations.size > 1 ? `Observation ${bad.row}` : "The observation"} has ${bad.what}, ` +
      `but a policy needs finite numbers.`,
  );
}
