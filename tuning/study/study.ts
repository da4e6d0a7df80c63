import type { SearchSpace } from "../search-space.js";
import type { Entry, StudyHeader } from "./entries.js";
import { rankTrials, signOf, type TrialRecord, type TrialReport } from "./trial-record.js";

/** A search's trials, and the best of them. */
export interface StudyResult<Space extends SearchSpace = SearchSpace> {
  /** The complete trial with the best value. Undefined only if none is complete. */
  readonly best: (TrialRecord<Space> & { readonly value: number }) | undefined;
  /** Every trial, by number. */
  readonly trials: readonly TrialRecord<Space>[];
  /** The seed in use, also where the options gave none. */
  readonly seed: number;
}

/** The trials of a search, as its entries have left them. */
export class Study {
  readonly #trials: TrialRecord[] = [];
  readonly #attempts: number[] = [];
  #best: StudyResult["best"];
  /** Stores each new entry before it takes effect. */
  store: ((entry: Entry) => void) | undefined;

  constructor(readonly header: StudyHeader) {}

  /** A record is replaced when its trial starts or ends. In between, its reports grow. */
  get trials(): readonly TrialRecord[] {
    return this.#trials;
  }

  attemptsOf(trial: number): number {
    return this.#attempts[trial];
  }

  ranked(): TrialRecord[] {
    return rankTrials(this.#trials, this.header.direction);
  }

  result(): StudyResult {
    return { best: this.#best, trials: [...this.#trials], seed: this.header.seed };
  }

  add(entry: Entry): void {
    this.store?.(entry);
    const number = entry.trial;
    const { params, seed } = entry.event === "create" ? entry : this.#trials[number];
    const fresh: TrialRecord = { number, params, seed, state: "unfinished", reports: [] };
    const before = this.#trials[number];
    switch (entry.event) {
      case "create":
      case "reopen":
      case "start":
        this.#attempts[number] = entry.event === "start" ? this.#attempts[number] + 1 : 0;
        this.#trials[number] = fresh;
        break;
      case "report":
        (before.reports as TrialReport[]).push({ step: entry.step, value: entry.value });
        break;
      case "finish": {
        const { state, seconds } = entry;
        const ending =
          entry.state === "failed"
            ? { error: entry.error }
            : { value: entry.state === "complete" ? entry.value : before.reports.at(-1)?.value };
        this.#trials[number] = { ...fresh, reports: before.reports, state, seconds, ...ending };
        if (entry.state !== "complete") break;
        const sign = signOf(this.header.direction);
        if (this.#best && sign * entry.value <= sign * this.#best.value) break;
        this.#best = { ...this.#trials[number], value: entry.value };
      }
    }
  }
}
