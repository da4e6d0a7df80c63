import { Random } from "../core/random.js";
import { shouldPrune } from "./pruning.js";
import type { TrialEvents, TrialOutcome, TrialRunner } from "./running/trial-runner.js";
import { Sampler } from "./sampling/sampler.js";
import type { Study } from "./study/study.js";
import { signOf, type TrialRecord } from "./study/trial-record.js";
import { TimeLimit } from "./time-limit.js";
import type { SearchPlan } from "./tune-options.js";

/** A trial that takes its worker down with it every time must not be started for ever. */
const MAX_ATTEMPTS = 3;

interface RunningTrial {
  /** Undefined while it waits for a worker. */
  startedAt?: number;
  reportedAt?: number;
  isPruned?: boolean;
}

/** Keeps a runner busy with a study's trials until enough have finished. */
export class Coordinator implements TrialEvents {
  readonly #study: Study;
  readonly #runner: TrialRunner;
  readonly #plan: SearchPlan;
  readonly #sampler: Sampler;
  readonly #limit: TimeLimit;
  readonly #running = new Map<number, RunningTrial>();
  /** Unfinished trials, which start before any new one. */
  readonly #waiting = new Set<number>();
  /** Finished trials that `onTrialEnd` has yet to hear of. */
  readonly #unreported: TrialRecord[] = [];
  #startsUntil = Infinity;
  #failure: { error: unknown } | undefined;
  #isOver = false;
  #wake = (): void => {};

  constructor(study: Study, runner: TrialRunner, plan: SearchPlan) {
    this.#study = study;
    this.#runner = runner;
    this.#plan = plan;
    this.#sampler = new Sampler(study.header.space, plan.sampler);
    this.#limit = new TimeLimit(plan.trialTimeout);
    for (const trial of study.trials) {
      const isRetried = trial.state === "failed" && plan.retryFailed;
      if (isRetried) study.add({ trial: trial.number, event: "reopen" });
      if (isRetried || trial.state === "unfinished") this.#waiting.add(trial.number);
      this.#noteDuration(trial);
    }
  }

  async run(): Promise<void> {
    const { signal, maxSeconds = Infinity, trialTimeout = Infinity } = this.#plan;
    const wake = (): void => this.#wake();
    const clock = setInterval(wake, Math.min(1000, 100 * trialTimeout));
    signal?.addEventListener("abort", wake);
    this.#startsUntil = performance.now() + 1000 * maxSeconds;
    try {
      await this.#runner.open(this, this.#study.header.id);
      while (await this.#advance()) await this.#nextEvent();
    } finally {
      this.#isOver = true;
      clearInterval(clock);
      signal?.removeEventListener("abort", wake);
      await this.#runner.close();
    }
  }

  started(number: number): void {
    const running = this.#running.get(number);
    if (running) running.startedAt ??= performance.now();
  }

  report(number: number, step: number, value: number): boolean {
    const running = this.#running.get(number);
    if (!running) return true;
    const study = this.#study;
    const isNew = step > (study.trials[number].reports.at(-1)?.step ?? -1);
    if (isNew && !running.isPruned) {
      // A score from before any work says nothing of the pace.
      if (step > 0) this.#limit.noteProgress(secondsSinceReport(running));
      running.reportedAt = performance.now();
      this.#handle(() => {
        study.add({ trial: number, event: "report", step, value });
        const sign = signOf(study.header.direction);
        running.isPruned = shouldPrune(this.#plan.pruner, study.trials[number], study.trials, sign);
      });
    }
    return running.isPruned ?? false;
  }

  finished(number: number, outcome: TrialOutcome): void {
    if (this.#study.trials[number]?.state !== "unfinished") return;
    this.#handle(() => this.#finish(number, outcome));
  }

  lost(number: number, reason: string): void {
    if (!this.#running.has(number)) return;
    this.#handle(() => {
      if (this.#study.attemptsOf(number) >= MAX_ATTEMPTS) return this.#giveUp(number, reason);
      this.#running.delete(number);
      this.#waiting.add(number);
    });
  }

  capacityChanged(): void {
    this.#wake();
  }

  broken(error: Error): void {
    this.#handle(() => {
      throw error;
    });
  }

  /** Runs an event's work, whose errors belong to `run` and not to the runner that called. */
  #handle(work: () => void): void {
    if (this.#isOver || this.#failure) return;
    try {
      work();
    } catch (error) {
      this.#failure = { error };
    }
    this.#wake();
  }

  async #nextEvent(): Promise<void> {
    if (this.#failure || this.#unreported.length > 0 || this.#plan.signal?.aborted) return;
    await new Promise<void>((resolve) => (this.#wake = resolve));
  }

  /** Does all that is due, and says whether there is more to wait for. */
  async #advance(): Promise<boolean> {
    const { onTrialEnd, signal } = this.#plan;
    try {
      for (let trial; (trial = this.#unreported.shift());) {
        if ((await onTrialEnd?.(trial, this.#study.result())) === false) this.#startsUntil = 0;
      }
      if (this.#failure) throw this.#failure.error;
    } catch (error) {
      // If this fails too, as on a full disk, the first error is still the one to show.
      this.#failure = undefined;
      this.#handle(() => this.#reopenRunning());
      throw error;
    }
    if (signal?.aborted) {
      this.#reopenRunning();
      return false;
    }
    this.#endOverdue();
    while (this.#hasWork() && this.#running.size < this.#runner.capacity) this.#startNext();
    return this.#hasWork() || this.#running.size + this.#unreported.length > 0;
  }

  #hasWork(): boolean {
    const isShort = this.#waiting.size > 0 || this.#study.trials.length < this.#plan.nTrials;
    return isShort && performance.now() < this.#startsUntil;
  }

  #startNext(): void {
    const study = this.#study;
    const [number = this.#createTrial()] = this.#waiting;
    this.#waiting.delete(number);
    if (study.attemptsOf(number) >= MAX_ATTEMPTS) {
      return this.#giveUp(number, "the search was killed while it ran");
    }
    study.add({ trial: number, event: "start" });
    this.#running.set(number, {});
    const { params, seed } = study.trials[number];
    this.#runner.start({ number, attempt: study.attemptsOf(number), params, seed });
  }

  #createTrial(): number {
    const study = this.#study;
    const number = study.trials.length;
    // A stream for each trial, so that a resumed search draws what an unbroken one would.
    const random = new Random(study.header.seed, `trial/${number}`);
    const seed = random.bits() >>> 1;
    const ranked = this.#plan.sampler.type === "random" ? [] : study.ranked();
    const params = { ...this.#sampler.suggest(ranked, random), ...this.#plan.startWith?.[number] };
    study.add({ trial: number, event: "create", params, seed });
    return number;
  }

  #endOverdue(): void {
    for (const [number, running] of this.#running) {
      const error = this.#limit.faultOf(
        secondsSince(running.startedAt),
        secondsSinceReport(running),
      );
      if (!error || this.#runner.isCutOff?.(number)) continue;
      this.#finish(number, { state: "failed", error });
      this.#runner.cancel(number);
    }
  }

  #giveUp(number: number, reason: string): void {
    const error = `It was started ${MAX_ATTEMPTS} times without a result. The last time, ${reason}.`;
    this.#finish(number, { state: "failed", error });
  }

  #finish(number: number, outcome: TrialOutcome): void {
    const seconds = secondsSince(this.#running.get(number)?.startedAt);
    this.#study.add({ trial: number, event: "finish", ...outcome, seconds });
    this.#running.delete(number);
    this.#waiting.delete(number);
    this.#noteDuration(this.#study.trials[number]);
    this.#unreported.push(this.#study.trials[number]);
  }

  #noteDuration({ state, seconds }: TrialRecord): void {
    if (state === "complete") this.#limit.noteProgress(seconds!);
  }

  /** Trials that the search itself cuts short keep all their attempts. */
  #reopenRunning(): void {
    for (const trial of this.#running.keys()) this.#study.add({ trial, event: "reopen" });
  }
}

function secondsSinceReport({ startedAt, reportedAt = startedAt }: RunningTrial): number {
  return secondsSince(reportedAt);
}

function secondsSince(time: number | undefined): number {
  return time === undefined ? 0 : Math.round(performance.now() - time) / 1000;
}
