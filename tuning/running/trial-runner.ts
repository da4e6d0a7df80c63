import type { Awaitable } from "../../vec-env/env.js";

/** What running one trial takes. It is plain JSON, and names no code. */
export interface TrialTask {
  /** Names the trial within its study, from 0. */
  readonly number: number;
  /** How often it has been started, counting this time. */
  readonly attempt: number;
  readonly params: Readonly<Record<string, unknown>>;
  readonly seed: number;
}

/** How a trial ended, as plain JSON. */
export type TrialOutcome =
  | { readonly state: "complete"; readonly value: number }
  | { readonly state: "pruned" }
  | { readonly state: "failed"; readonly error: string };

/**
 * What a runner tells its study. Any call may come twice, late or for a trial that is not running,
 * and then changes nothing. None of them throws.
 */
export interface TrialEvents {
  /** The objective has begun, and with it the trial's time limit. */
  started(number: number): void;
  /** A finite score along the way. Answers whether the trial should stop. */
  report(number: number, step: number, value: number): Awaitable<boolean>;
  /** The first outcome of a trial counts, whichever attempt gave it. It is on disk on return. */
  finished(number: number, outcome: TrialOutcome): void;
  /** No outcome will come. The study starts the trial again, or fails it after a few attempts. */
  lost(number: number, reason: string): void;
  /** The runner's `capacity` has grown. */
  capacityChanged(): void;
  /** No trial can run, as when the objective does not load. The search ends with this error. */
  broken(error: Error): void;
}

/** Runs a study's trials: in this process, in child processes or on other machines. */
export interface TrialRunner {
  /** How many trials should be under way at once. It is read before each start, and may change. */
  readonly capacity: number;
  /** `studyId` stays the same when a study is resumed, and differs between studies. */
  open(events: TrialEvents, studyId: string): Awaitable<void>;
  /** Returns at once. What becomes of the trial goes to the events. */
  start(task: TrialTask): void;
  /** Whether the trial may have a result that cannot get through yet. Its time limit then waits. */
  isCutOff?(number: number): boolean;
  /** Ends a trial that is past its time limit. Its outcome is no longer wanted. */
  cancel(number: number): void;
  /** Ends whatever still runs. It is called once, also if `open` threw. */
  close(): Promise<void>;
}
