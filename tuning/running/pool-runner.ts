import { messageOf } from "../../core/errors.js";
import type { ModuleSource } from "../../vec-env/env.js";
import { resolveModuleSource } from "../../vec-env/sources/module-source.js";
import { JobLost, JobPool } from "../../host/workers/job-pool.js";
import { cannotLoad, loadingTimer } from "./loading.js";
import type { TrialJob, TrialQuestion } from "./trial-entry.js";
import type { TrialEvents, TrialOutcome, TrialRunner, TrialTask } from "./trial-runner.js";

/** Runs a module's trials in child processes, so that one that hangs or crashes harms no other. */
export class PoolRunner implements TrialRunner {
  readonly #objective: TrialJob["objective"];
  readonly #pool: JobPool<TrialJob, TrialOutcome, TrialQuestion>;
  readonly #running = new Map<number, AbortController>();
  readonly #trialTimeout: number | undefined;
  #events!: TrialEvents;

  constructor(
    objective: ModuleSource,
    readonly capacity: number,
    trialTimeout?: number,
  ) {
    this.#trialTimeout = trialTimeout;
    this.#objective = resolveModuleSource(objective);
    this.#pool = new JobPool("#dist/tuning/running/trial-entry.js", capacity);
  }

  open(events: TrialEvents): void {
    this.#events = events;
  }

  start(task: TrialTask): void {
    this.cancel(task.number);
    const stopper = new AbortController();
    this.#running.set(task.number, stopper);
    void this.#run(task, stopper.signal);
  }

  cancel(number: number): void {
    this.#running.get(number)?.abort();
    this.#running.delete(number);
  }

  async close(): Promise<void> {
    for (const number of this.#running.keys()) this.cancel(number);
    await this.#pool.close();
  }

  async #run(task: TrialTask, signal: AbortSignal): Promise<void> {
    const [events, { number }] = [this.#events, task];
    const giveUp = (reason: string): void =>
      events.broken(cannotLoad(this.#objective.module, reason));
    const loading = loadingTimer(this.#trialTimeout, giveUp);
    let hasBegun = false;
    const answer = (question: TrialQuestion): unknown => {
      if (signal.aborted) return true;
      if (question.type === "report") return events.report(number, question.step, question.value);
      hasBegun = true;
      clearTimeout(loading);
      return events.started(number);
    };
    const ending = await this.#pool
      .run({ objective: this.#objective, task }, { answer, signal })
      .then(
        (outcome) => ({ outcome }),
        (error: unknown) => ({ error }),
      );
    clearTimeout(loading);
    if (signal.aborted) return;
    this.#running.delete(number);
    if ("outcome" in ending) return events.finished(number, ending.outcome);

    const reason = messageOf(ending.error);
    if (ending.error instanceof JobLost && (ending.error.wasKilled || !hasBegun)) {
      events.lost(number, reason);
    } else if (hasBegun) {
      events.finished(number, { state: "failed", error: `It gave no result: ${reason}.` });
    } else {
      giveUp(reason);
    }
  }
}
