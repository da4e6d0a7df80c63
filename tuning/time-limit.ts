/** Without a given limit, a trial hangs once it is silent this many times longer than any took. */
const FACTOR = 50;
/** The least limit, since the trials so far may have been unusually quick. */
const LEAST_SECONDS = 3600;
/** With nothing to compare a trial with. */
const FIRST_SECONDS = 24 * 3600;

/** Says when a trial has taken too long: by the user's limit, or by what the study has seen. */
export class TimeLimit {
  readonly #given: number | undefined;
  #longest: number | undefined;

  constructor(trialTimeout: number | undefined) {
    this.#given = trialTimeout;
  }

  /** A trial has taken `seconds` to complete, or to reach its next report. */
  noteProgress(seconds: number): void {
    this.#longest = Math.max(this.#longest ?? 0, seconds);
  }

  /** Why a trial must end that has run for `seconds`, the last `silentSeconds` with no report. */
  faultOf(seconds: number, silentSeconds: number): string | undefined {
    const [given, longest] = [this.#given, this.#longest];
    if (given !== undefined) {
      if (seconds <= given) return undefined;
      return `It ran past the time limit of ${given} s. To allow more, raise trialTimeout.`;
    }
    const limit =
      longest === undefined ? FIRST_SECONDS : Math.max(LEAST_SECONDS, Math.ceil(FACTOR * longest));
    if (silentSeconds <= limit) return undefined;
    return `It reported nothing for ${limit} s, as if it hung. To allow more, set trialTimeout.`;
  }
}
