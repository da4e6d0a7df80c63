/** Without a given limit, a trial hangs once it has taken this many times longer than any other. */
const FACTOR = 50;
const LEAST_SECONDS = 600;
/** Reports come unevenly, and those of a warm-up say little of the later ones. */
const LEAST_SILENT_SECONDS = 3600;
/** With nothing to compare a trial with. */
const FIRST_SILENT_SECONDS = 24 * 3600;

/** Says when a trial has taken too long: by the user's limit, or by what the study has seen. */
export class TimeLimits {
  readonly #given: number | undefined;
  #longestTrial: number | undefined;
  #longestSilence: number | undefined;

  constructor(trialTimeout: number | undefined) {
    this.#given = trialTimeout;
  }

  noteComplete(seconds: number): void {
    this.#longestTrial = Math.max(this.#longestTrial ?? 0, seconds);
  }

  /** A trial has made progress in `seconds`, and reported it. */
  noteSilence(seconds: number): void {
    this.#longestSilence = Math.max(this.#longestSilence ?? 0, seconds);
  }

  /** Why a trial must end that has run for `seconds`, the last `silentSeconds` with no report. */
  faultOf(seconds: number, silentSeconds: number): string | undefined {
    const advice = "To allow more, raise trialTimeout.";
    const limit = this.#given ?? farPast(this.#longestTrial, LEAST_SECONDS);
    if (limit !== undefined) {
      return seconds > limit ? `It ran past the time limit of ${limit} s. ${advice}` : undefined;
    }
    const patience = farPast(this.#longestSilence, LEAST_SILENT_SECONDS) ?? FIRST_SILENT_SECONDS;
    return silentSeconds > patience
      ? `It reported nothing for ${patience} s. ${advice}`
      : undefined;
  }
}

function farPast(longest: number | undefined, least: number): number | undefined {
  return longest === undefined ? undefined : Math.ceil(Math.max(least, FACTOR * longest));
}
