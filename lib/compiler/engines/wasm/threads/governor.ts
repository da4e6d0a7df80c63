/** Runs are judged in windows of at least this many milliseconds. */
const WINDOW = 8;
/** Threads must take less than this share of the time, or their cores are better left to others. */
const WORTHWHILE = 0.88;
const MIN_PATIENCE = 4;
const MAX_PATIENCE = 128;

/**
 * Decides whether a program uses threads, by timing it both ways now and then. When env workers or
 * another run have the other cores, threads gain nothing and are left asleep. Results never change.
 */
export class Governor {
  #threaded = false;
  /** The mean time of a run in the latest window of each kind. */
  #alone = Infinity;
  #together = 0;
  #elapsed = 0;
  #runs = 0;
  /** Windows until the slower way gets another try, and how many that will be next time. */
  #untilTrial = MIN_PATIENCE;
  #patience = MIN_PATIENCE;

  get wantsThreads(): boolean {
    return this.#threaded;
  }

  /** Notes the time of a run that was made as `wantsThreads` said. */
  record(milliseconds: number): void {
    this.#elapsed += milliseconds;
    this.#runs++;
    if (this.#elapsed < WINDOW) return;

    const paid = this.#threadsPay();
    if (this.#threaded) this.#together = this.#elapsed / this.#runs;
    else this.#alone = this.#elapsed / this.#runs;
    this.#elapsed = this.#runs = 0;
    this.#threaded = this.#threadsPay();
    if (this.#threaded !== paid) {
      // One slow window may have been chance, so look again soon.
      this.#patience = MIN_PATIENCE;
      this.#untilTrial = 1;
    } else if (--this.#untilTrial <= 0) {
      this.#threaded = !this.#threaded;
      this.#untilTrial = this.#patience;
      this.#patience = Math.min(2 * this.#patience, MAX_PATIENCE);
    }
  }

  #threadsPay(): boolean {
    return this.#together < WORTHWHILE * this.#alone;
  }
}
