/** Stretches of a dataset's rows, each of which is read in order: episodes, or single steps. */
export interface Runs {
  readonly firsts: Int32Array;
  readonly lengths: Int32Array;
}

/**
 * Deals runs into minibatches of `lanes` sequences of `length` rows, time-major. A run that fits in
 * one is never cut, so that the gradient reaches its start. A longer one goes on in the same lane
 * of the next minibatch, where the recurrent state is still its own.
 */
export class Windows {
  /** The dataset's row at each place. */
  readonly rows: Int32Array;
  /** 1 where a run begins. */
  readonly starts: Uint8Array;
  /** 0 where the place is only filled, with a row that must not count. */
  readonly isReal: Uint8Array;
  readonly #lanes: number;
  readonly #length: number;
  /** For each lane, the next row of its run and how many are left. */
  readonly #next: Int32Array;
  readonly #left: Int32Array;
  #runs!: Runs;
  #order!: Int32Array;
  #taken = 0;

  constructor(lanes: number, length: number) {
    this.rows = new Int32Array(lanes * length);
    this.starts = new Uint8Array(lanes * length);
    this.isReal = new Uint8Array(lanes * length);
    this.#lanes = lanes;
    this.#length = length;
    this.#next = new Int32Array(lanes);
    this.#left = new Int32Array(lanes);
  }

  /** Begins a pass over `runs`, which `order` lists by index. */
  begin(runs: Runs, order: Int32Array): void {
    this.#runs = runs;
    this.#order = order;
    this.#taken = 0;
    this.#left.fill(0);
  }

  /** Deals the next minibatch, and returns how many of its rows are real: 0 once the pass is over. */
  deal(): number {
    const { firsts, lengths } = this.#runs;
    const [order, next, left, length] = [this.#order, this.#next, this.#left, this.#length];
    let real = 0;
    for (let step = 0, place = 0; step < length; step++) {
      for (let lane = 0; lane < this.#lanes; lane++, place++) {
        this.starts[place] = left[lane] === 0 ? 1 : 0;
        if (left[lane] === 0 && this.#taken < order.length) {
          const run = order[this.#taken];
          if (lengths[run] <= length - step || lengths[run] > length) {
            next[lane] = firsts[run];
            left[lane] = lengths[run];
            this.#taken++;
          }
        }
        this.isReal[place] = left[lane] > 0 ? 1 : 0;
        if (left[lane] > 0) {
          this.rows[place] = next[lane]++;
          left[lane]--;
          real++;
        } else {
          // Varied rows of the same pass, since a batch norm sees them too.
          const run = order[place % order.length];
          this.rows[place] = firsts[run] + (step % lengths[run]);
        }
      }
    }
    return real;
  }
}
