import type { TrialEvents, TrialRunner, TrialTask } from "../../tuning/running/trial-runner.js";
import type { TuneOptions } from "../../tuning/tune-options.js";
import type { RedisAddress } from "../address.js";
import { fingerprint, type Fingerprint } from "../fingerprint.js";
import { HostedRun } from "../hosted-run.js";
import { readMessage } from "../messages.js";
import { RunKeys } from "../run-keys.js";
import { FAREWELL_MS, HEARTBEAT_MS, within } from "../timing.js";
import { QUESTION, type Answer, type Question } from "./trial-messages.js";
import { TrialQueue } from "./trial-queue.js";

/** Counted in heartbeats, so that time in which Redis or this process stood still is left out. */
const SILENT_BEATS = 10;
const HERE = "here";

interface Placement {
  readonly task: TrialTask;
  /** A worker's id, or HERE. Undefined while the trial waits in the queue. */
  holder?: string;
  hasStarted?: boolean;
  silentBeats: number;
}

/** Runs trials on `local` as far as it has room, and offers the rest to workers through Redis. */
export class RedisRunner implements TrialRunner {
  readonly #address: RedisAddress;
  readonly #objective: Fingerprint | undefined;
  readonly #local: TrialRunner | undefined;
  readonly #trials = new Map<number, Placement>();
  #events!: TrialEvents;
  #run: HostedRun | undefined;
  #queue: TrialQueue | undefined;
  #reconnectedAt = -Infinity;
  #syncing: Promise<unknown> = Promise.resolve();

  constructor(address: RedisAddress, objective: TuneOptions["objective"], local?: TrialRunner) {
    this.#address = address;
    // A function has no name that a worker could be checked against.
    this.#objective = typeof objective === "function" ? undefined : fingerprint(objective);
    this.#local = local;
  }

  /** One trial more than is running waits in the queue, so no one need count the workers. */
  get capacity(): number {
    const remote = this.#trials.size - this.#heldBy(undefined).length - this.#heldBy(HERE).length;
    return (this.#local?.capacity ?? 0) + remote + 1;
  }

  async open(events: TrialEvents, studyId: string): Promise<void> {
    this.#events = events;
    const keys = new RunKeys(this.#address.runName);
    const run = await HostedRun.connect(this.#address, keys, () => this.#queue!.keys());
    this.#run = run;
    run.connection.client.on("ready", () => (this.#reconnectedAt = performance.now()));
    this.#queue = new TrialQueue(run);
    await this.#local?.open(this.#localEvents(events), studyId);
    await run.announce(
      { kind: "tune", details: { objective: this.#objective } },
      {
        beat: () => this.#beat(),
        receive: (text) => void this.#receive(run, text),
      },
    );
  }

  start(task: TrialTask): void {
    this.#trials.set(task.number, { task, silentBeats: 0 });
    void this.#place();
  }

  /** Workers take a moment to find a server that is back. */
  isCutOff(number: number): boolean {
    if (this.#trials.get(number)?.holder === HERE) return false;
    const isJustBack = performance.now() - this.#reconnectedAt < SILENT_BEATS * HEARTBEAT_MS;
    return isJustBack || this.#run!.connection.client.status !== "ready";
  }

  cancel(number: number): void {
    if (this.#trials.get(number)?.holder === HERE) this.#local?.cancel(number);
    this.#remove(number, () => {});
  }

  async close(): Promise<void> {
    this.#trials.clear();
    // A job that is on its way must not arrive after the queue has been removed.
    const leaving = within(FAREWELL_MS, this.#syncing).then(() =>
      this.#run?.close(this.#queue?.locks()),
    );
    await Promise.all([this.#local?.close(), leaving]);
    await this.#queue?.close();
  }

  #heldBy(holder: string | undefined): Placement[] {
    return [...this.#trials.values()].filter((trial) => trial.holder === holder);
  }

  #localEvents(events: TrialEvents): TrialEvents {
    return {
      started: (number) => events.started(number),
      report: (number, step, value) => events.report(number, step, value),
      finished: (number, outcome) => this.#remove(number, () => events.finished(number, outcome)),
      lost: (number, reason) => this.#remove(number, () => events.lost(number, reason)),
      capacityChanged: () => events.capacityChanged(),
      broken: (error) => events.broken(error),
    };
  }

  /** The study may start the same trial again as it is told, so that comes second. */
  #remove(number: number, tellStudy: () => void): void {
    this.#trials.delete(number);
    tellStudy();
    void this.#place();
  }

  /** Starts waiting trials here, oldest first, and queues those that are left. */
  #place(): Promise<unknown> {
    const room = (this.#local?.capacity ?? 0) - this.#heldBy(HERE).length;
    for (const trial of this.#heldBy(undefined).slice(0, Math.max(room, 0))) {
      trial.holder = HERE;
      this.#local!.start(trial.task);
    }
    const sync = async (): Promise<void> => {
      if (this.#run!.signal.aborted) return;
      await this.#queue!.sync(this.#heldBy(undefined).map(({ task }) => task));
    };
    return (this.#syncing = this.#syncing.then(() => this.#run!.connection.attempt(sync)));
  }

  #beat(): Promise<unknown> {
    for (const [number, trial] of [...this.#trials]) {
      if (!trial.holder || trial.holder === HERE || ++trial.silentBeats <= SILENT_BEATS) continue;
      const reason = `its worker was silent for ${(SILENT_BEATS * HEARTBEAT_MS) / 1000} seconds`;
      this.#remove(number, () => this.#events.lost(number, reason));
    }
    return this.#place();
  }

  async #receive({ connection, keys }: HostedRun, text: string): Promise<void> {
    const question = readMessage<Question>(QUESTION, text);
    if (!question) return connection.warnOnce("A malformed message about a trial was ignored.");
    const answer: Answer = { serial: question.serial, verdict: await this.#judge(question) };
    const channel = keys.of(question.worker);
    await connection.attempt(() => connection.client.publish(channel, JSON.stringify(answer)));
  }

  async #judge({ worker, trial: number, news }: Question): Promise<Answer["verdict"]> {
    const events = this.#events;
    const trial = this.#trials.get(number);
    // A result is welcome even from a worker that was given up for lost.
    if (news.type === "finished") {
      if (trial?.holder === HERE) this.#local?.cancel(number);
      this.#remove(number, () => events.finished(number, news.outcome));
      return "drop";
    }
    if (!trial) return "drop";
    if (!trial.holder && news.type !== "lost") {
      trial.holder = worker;
      events.capacityChanged();
    }
    if (trial.holder !== worker) return "drop";
    trial.silentBeats = 0;

    if (news.type === "lost") {
      // A worker that never began the trial has not used up an attempt.
      if (trial.hasStarted) this.#remove(number, () => events.lost(number, news.reason));
      else this.start(trial.task);
      return "drop";
    }
    if (news.type !== "holding" && !trial.hasStarted) {
      trial.hasStarted = true;
      events.started(number);
    }
    const prunes = news.type === "report" && (await events.report(number, news.step, news.value));
    return prunes ? "prune" : "go on";
  }
}
