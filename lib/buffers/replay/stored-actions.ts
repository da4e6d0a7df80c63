import type { Batch } from "../../../core/batch.js";
import { writeEnvActions } from "../../../core/acting/env-actions.js";

/** An env's action as critics take it: a choice counts from 0, and a Box runs from −1 to 1. */
export function toStoredAction(actions: Batch, row: number, out: Float32Array, to: number): void {
  const { space } = actions.space.leaves[0];
  const column = actions.columns[0];
  if (space.type === "Discrete") out[to] = column[row] - space.start;
  if (space.type !== "Box") return;
  for (let i = 0, { size, low, high } = space; i < size; i++) {
    const range = high[i] - low[i];
    out[to * size + i] = range === 0 ? 0 : (2 * (column[row * size + i] - low[i])) / range - 1;
  }
}

/** The inverse, for one action. */
export function fromStoredAction(stored: Float32Array, out: Batch): void {
  const { space } = out.space.leaves[0];
  const scaled =
    space.type === "Box"
      ? stored.map((x, i) => space.low[i] + ((x + 1) / 2) * (space.high[i] - space.low[i]))
      : stored;
  writeEnvActions(scaled, 1, out, 0);
}
