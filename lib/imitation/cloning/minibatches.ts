/** Stretches of a dataset's rows that are each read in order: whole episodes, or single steps. */
export interface Sequences {
  /** The first row of each. */
  readonly firsts: Int32Array;
  readonly lengthOf: (first: number) => number;
}

/** Each array is time-major: `[length, width]`. */
export interface Minibatch {
  readonly rows: Int32Array;
  /** 1 where a sequence begins. */
  readonly starts: Uint8Array;
  /** 0 where the row is padding. */
  readonly mask: Uint8Array;
  /** The rows that are not padding. */
  size: number;
}

/**
 * Packs sequences into minibatches of `width` columns. A sequence that fits in `length` rows is never
 * cut, so that the gradient reaches its start. A longer one goes on in the same column of the next
 * minibatch, which inherits its recurrent state. Each minibatch overwrites the one before.
 */
export function* minibatches(
  { firsts, lengthOf }: Sequences,
  width: number,
  length: number,
): Generator<Minibatch> {
  const rows = new Int32Array(width * length);
  const [starts, mask] = [new Uint8Array(rows.length), new Uint8Array(rows.length)];
  const batch = { rows, starts, mask, size: 0 };
  const [next, end] = [new Int32Array(width), new Int32Array(width)];
  for (let taken = 0; ; yield batch) {
    batch.size = 0;
    for (let i = 0; i < rows.length; i++) {
      const step = Math.floor(i / width);
      const column = i % width;
      starts[i] = next[column] === end[column] ? 1 : 0;
      const waiting = starts[i] && taken < firsts.length ? lengthOf(firsts[taken]) : 0;
      if (waiting > 0 && (waiting <= length - step || waiting > length)) {
        next[column] = firsts[taken++];
        end[column] = next[column] + waiting;
      }
      batch.size += mask[i] = next[column] < end[column] ? 1 : 0;
      // Padding is varied real data, since a batch norm sees it too.
      const padding = firsts[i % firsts.length];
      rows[i] = mask[i] ? next[column]++ : padding + (step % lengthOf(padding));
    }
    if (batch.size === 0) return;
  }
}
