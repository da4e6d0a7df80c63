import { Batch, lastReadNormalized, type Origin } from "../batch.js";
import { sameLayout } from "./leaves.js";

/**
 * The origin of observations that are copies, such as `Array.from(batch.at(0))`, of rows of the
 * normalised Batch that was read last. Taken for raw ones, they would be normalised twice.
 */
export function originOfCopies(given: Batch): Origin | undefined {
  const source = lastReadNormalized();
  if (!source?.origin?.raw || !sameLayout(source.space as Batch["space"], given.space))
    return undefined;
  const rows: unknown[] = [];
  for (let row = 0; row < given.size; row++) {
    let tried = 0;
    while (tried < source.size && !isCopy(given, row, source, (row + tried) % source.size)) tried++;
    if (tried === source.size) return undefined;
    rows.push(source.at((row + tried) % source.size));
  }
  return Batch.from(source.space, rows).origin;
}

/** Round numbers, such as 0 or the clipping bound, are often equal by chance, so they prove nothing. */
function isCopy(given: Batch, row: number, source: Batch<unknown>, sourceRow: number): boolean {
  let hasProof = false;
  for (let leaf = 0; leaf < given.columns.length; leaf++) {
    const { size } = given.space.leaves[leaf].space;
    const raw = source.origin!.raw!.columns[leaf];
    for (let i = 0, at = sourceRow * size; i < size; i++, at++) {
      const value = source.columns[leaf][at];
      if (given.columns[leaf][row * size + i] !== value) return false;
      hasProof ||= value !== raw[at] && !Number.isInteger(value * 1024);
    }
  }
  return hasProof;
}
