import type { Batch } from "../batch.js";
import { SpaceError } from "../errors.js";
import { findNonFinite } from "../non-finite.js";

export function checkFinite(observations: Batch<unknown>, limit?: number): void {
  const bad = findNonFinite(observations, limit);
  if (!bad) return;
  throw new SpaceError(
    `${observations.size > 1 ? `Observation ${bad.row}` : "The observation"} has ${bad.what}, ` +
      `but a policy needs finite numbers.`,
  );
}
