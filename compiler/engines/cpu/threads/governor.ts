/** Runs are judged in windows of at least this many milliseconds. */
const WINDOW = 8;
/** Threads must take less than this share of the time, or their cores are better left to others. */
const WORTHWHILE = 0.88;
/**
 * A run shorter than this gains only if it follows the last closely. Otherwise a helper has fallen
 * asleep, and moving the weights between caches, outside the time of the run, eats what is left.
 */
const SHORT_RUN = 0.1;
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
  /** The shortest run without threads. The first runs are slow, before V8 has optimized them. */
  #shortest = Infinity;
  #lastEnd = 0;
  /** Runs of this window that began soon after the one before. */
  #closeRuns = 0;
  /** Windows until the slower way gets another try, and how many that will be next time. */
  #untilTrial = MIN_PATIENCE;
  #patience = MIN_PATIENCE;

  get wantsThreads(): boolean {
    return this.#threaded;
  }

  /** Notes the times, in milliseconds, of a run that was made as `wantsThreads` said. */
  record(start: number, end: number): void {
    if (start - this.#lastEnd < (end - start) / 4) this.#closeRuns++;
    if (!this.#threaded) this.#shortest = Math.min(this.#shortest, end - start);
    this.#lastEnd = end;
    this.#elapsed += end - start;
    this.#runs++;
    if (this.#elapsed < WINDOW) return;

    const paid = this.#threadsPay();
    if (this.#threaded) this.#together = this.#elapsed / this.#runs;
    else this.#alone = this.#elapsed / this.#runs;
    const isHopeless = this.#shortest < SHORT_RUN && this.#closeRuns < this.#runs / 2;
    this.#elapsed = this.#runs = this.#closeRuns = 0;
    this.#threaded = !isHopeless && this.#threadsPay();
    if (isHopeless) return;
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
