import { Worker } from "bullmq";
import { TrainingError } from "../../core/errors.js";
import { fits } from "../json-schema.js";
import type {
  TrialEvents,
  TrialOutcome,
  TrialRunner,
  TrialTask,
} from "../../tuning/running/trial-runner.js";
import { clientOptions } from "../connection.js";
import type { JoinedRun } from "../joined-run.js";
import { lease } from "../run-keys.js";
import { FAREWELL_MS, aborted, within } from "../timing.js";
import { HeldTrial } from "./held-trial.js";
import { StudyLine } from "./study-line.js";
import { MAX_TEXT, QUEUE, TASK, lockKeys, queueKeys } from "./trial-messages.js";

/** How long a job stays with a worker that died as it took it. */
const LOCK_MS = 10_000;
/** These cost a trial no attempt, so a worker whose objective dies as it loads must give up. */
const MAX_FALSE_STARTS = 3;

/** Takes a study's trials from BullMQ and runs them on `runner`, until the run's signal aborts. */
export class TrialWorker {
  readonly #run: JoinedRun;
  readonly #runner: TrialRunner;
  readonly #say: (message: string) => void;
  readonly #line: StudyLine;
  readonly #trials = new Map<number, HeldTrial>();
  readonly #jobs = new Map<string, Promise<void>>();
  readonly #broken = new AbortController();
  readonly #signal: AbortSignal;
  #nFalseStarts = 0;

  constructor(run: JoinedRun, runner: TrialRunner, say: (message: string) => void) {
    this.#run = run;
    this.#runner = runner;
    this.#say = say;
    this.#line = new StudyLine(run);
    this.#signal = AbortSignal.any([run.signal, this.#broken.signal]);
  }

  /** Throws if the objective cannot run here at all. Its trials then go to other workers. */
  async work(): Promise<void> {
    const hangUp = await this.#line.open();
    try {
      await this.#runner.open(this.#events(), this.#run.keys.id);
      const queue = this.#takeJobs();
      await aborted(this.#signal);
      const jobIds = [...this.#jobs.keys()];
      await queue.close(true);
      await this.#leave(jobIds);
    } finally {
      hangUp();
      await this.#runner.close();
    }
    this.#broken.signal.throwIfAborted();
  }

  #takeJobs(): Worker {
    const { connection, keys } = this.#run;
    const take = async ({ id = "", data }: { id?: string; data: unknown }): Promise<void> => {
      const job = this.#runTrial(data).finally(() => this.#jobs.delete(id));
      this.#jobs.set(id, job);
      await job;
    };
    const queue = new Worker(QUEUE, take, {
      connection: { ...clientOptions(connection.address), maxRetriesPerRequest: null },
      prefix: keys.prefix,
      concurrency: this.#runner.capacity,
      lockDuration: LOCK_MS,
      // The study finds lost workers by their heartbeats. BullMQ would go by a job's lock, which is
      // lost whenever Redis restarts empty or stays away, and would rerun trials that still run.
      skipStalledCheck: true,
      skipVersionCheck: true,
      drainDelay: 1,
      runRetryDelay: 500,
    });
    // Outages are reported by the connection, and a job that has vanished is put back by the study.
    return queue.on("error", () => {});
  }

  async #runTrial(data: unknown): Promise<void> {
    if (!fits(TASK, data)) return this.#run.connection.warnOnce("A malformed trial was ignored.");
    const task = data as TrialTask;
    // It comes again if the study had given this worker up. The next heartbeat takes it back.
    if (this.#trials.has(task.number) || this.#signal.aborted) return;
    const trial = new HeldTrial(task.number, this.#line);
    this.#trials.set(task.number, trial);
    await trial.tell({ type: "holding" });
    if (!trial.isDropped && !this.#signal.aborted) this.#runner.start(task);
    await trial.hold();
    this.#runner.cancel(task.number);
    this.#trials.delete(task.number);
  }

  #events(): TrialEvents {
    const trials = this.#trials;
    return {
      started: (number) => {
        this.#nFalseStarts = 0;
        trials.get(number)?.begin();
      },
      report: (number, step, value) => trials.get(number)?.report(step, value) ?? true,
      finished: (number, given) => {
        const outcome =
          given.state === "failed" ? { ...given, error: given.error.slice(0, MAX_TEXT) } : given;
        trials.get(number)?.end({ type: "finished", outcome });
        this.#say(`Trial ${number} ${describe(outcome)}`);
      },
      lost: (number, reason) => {
        trials.get(number)?.end({ type: "lost", reason: reason.slice(0, MAX_TEXT) });
        if (trials.get(number)?.hasStarted || ++this.#nFalseStarts < MAX_FALSE_STARTS) return;
        const message = `${MAX_FALSE_STARTS} trials in a row were lost before they began: ${reason}.`;
        this.#broken.abort(new TrainingError(message));
      },
      capacityChanged: () => {},
      broken: (error) => this.#broken.abort(error),
    };
  }

  /** Hands back what is unfinished, so that no one waits for it. */
  async #leave(jobIds: string[]): Promise<void> {
    const { connection, keys, over } = this.#run;
    const trials = [...this.#trials.values()];
    if (!over.aborted) {
      for (const trial of trials) trial.end({ type: "lost", reason: "its worker was stopped" });
      await within(FAREWELL_MS, Promise.all(this.#jobs.values()));
    }
    for (const trial of trials) trial.drop();

    // BullMQ may have made keys since a study that was killed last gave them a lease.
    const tidy = (): Promise<unknown> =>
      Promise.all([
        lease(connection.client, queueKeys(keys, jobIds)),
        ...lockKeys(keys, jobIds).map((key) => connection.client.unlink(key)),
      ]);
    await within(FAREWELL_MS, connection.attempt(tidy));
  }
}

function describe(outcome: TrialOutcome): string {
  if (outcome.state === "failed") return `failed. ${outcome.error.split("\n")[0]}`;
  return outcome.state === "pruned" ? "was pruned." : `scored ${outcome.value}.`;
}
