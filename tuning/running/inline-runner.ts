import { sleep } from "../../host/node.js";
import { nextTurn } from "../../host/platform.js";
import { runTrial, type Objective } from "../trial.js";
import type { TrialEvents, TrialRunner, TrialTask } from "./trial-runner.js";

/** How long an aborted objective gets to tidy up before `close` leaves it behind. */
const GRACE_MS = 2000;

/** Runs a function's trials in this process, one at a time. It can only ask a trial to stop. */
export class InlineRunner implements TrialRunner {
  readonly capacity = 1;
  readonly #objective: Objective;
  #events!: TrialEvents;
  #latest: { stopper: AbortController; done: Promise<void> } | undefined;

  constructor(objective: Objective) {
    this.#objective = objective;
  }

  open(events: TrialEvents): void {
    this.#events = events;
  }

  start(task: TrialTask): void {
    const stopper = new AbortController();
    this.#latest = { stopper, done: this.#run(task, stopper.signal) };
  }

  cancel(): void {
    this.#latest?.stopper.abort();
    this.#latest = undefined;
  }

  async close(): Promise<void> {
    const done = this.#latest?.done;
    this.cancel();
    const grace = new AbortController();
    const deadline = sleep(GRACE_MS, undefined, { signal: grace.signal });
    await Promise.race([done, deadline]).finally(() => grace.abort());
  }

  async #run(task: TrialTask, signal: AbortSignal): Promise<void> {
    // Timers and Ctrl-C get a turn, even between objectives that never wait.
    await nextTurn();
    if (signal.aborted) return;
    this.#events.started(task.number);
    const outcome = await runTrial(this.#objective, task, {
      signal,
      report: (step, value) => this.#events.report(task.number, step, value),
    });
    if (!signal.aborted) this.#events.finished(task.number, outcome);
  }
}
