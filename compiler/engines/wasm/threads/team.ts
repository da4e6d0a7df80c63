import { Worker } from "node:worker_threads";
import { EngineError } from "../../../../core/errors.js";
import { entryPath } from "../../../../vec-env/remote/spawning/entry-path.js";
import type { CompiledProgram, Task } from "../instantiate.js";
import { shutGate } from "./loading-gate.js";
import { MAILBOX_BYTES, Mailbox, swap, waitWhile } from "./mailbox.js";

interface Helper {
  readonly mailbox: Int32Array;
  worker?: Worker;
}

/** The mailboxes of all helpers that are running. Node stops those as the process exits. */
const running = new Map<Worker, Int32Array>();
process.on("exit", () => running.forEach(shutGate));

/** An engine's helper threads. They start when first offered work, and never keep a process alive. */
export class Team {
  readonly #helpers: Helper[] = [];
  readonly #programs: CompiledProgram[] = [];
  /** The tasks of all programs. A task's number is its position plus one. */
  readonly #tasks: Task[] = [];

  /** Makes a program's tasks known to the helpers, and returns the number of its first. */
  enrol(program: CompiledProgram, tasks: readonly Task[]): number {
    this.#programs.push(program);
    for (const { worker } of this.#helpers) worker?.postMessage(program);
    return this.#tasks.push(...tasks) - tasks.length + 1;
  }

  /** Starts `count` helpers, and tells whether any is ready for work. */
  muster(count: number): boolean {
    let isReady = false;
    for (let i = 0; i < count; i++) {
      const helper = (this.#helpers[i] ??= {
        mailbox: new Int32Array(new SharedArrayBuffer(MAILBOX_BYTES)),
      });
      if (swap(helper.mailbox, Mailbox.ABSENT, Mailbox.STARTING)) this.#start(helper);
      isReady ||= Atomics.load(helper.mailbox, 0) === Mailbox.IDLE;
    }
    return isReady;
  }

  /** Runs `count` tasks from number `first`, doing itself any that no helper has begun. */
  runTogether(first: number, count: number): void {
    let offered = 0;
    for (let i = 1; i < count; i++) {
      const { mailbox } = this.#helpers[i - 1];
      if (!swap(mailbox, Mailbox.IDLE, first + i)) continue;
      offered |= 1 << i;
      Atomics.notify(mailbox, 0);
    }
    this.#tasks[first - 1]();
    for (let i = 1; i < count; i++) {
      const isMine =
        !(offered & (1 << i)) || swap(this.#helpers[i - 1].mailbox, first + i, Mailbox.IDLE);
      if (isMine) this.#tasks[first - 1 + i]();
    }
    for (let i = 1; i < count; i++) {
      const { mailbox } = this.#helpers[i - 1];
      while (Atomics.load(mailbox, 0) === Mailbox.BUSY) waitWhile(mailbox, Mailbox.BUSY);
      if (Atomics.load(mailbox, 0) === Mailbox.FAILED) {
        throw new EngineError(
          "A thread of the wasm engine failed. Train with threads: 1 to see why.",
        );
      }
    }
  }

  /** Ends the helpers now. Between runs none is at work. */
  dismiss(): void {
    for (const { mailbox, worker } of this.#helpers.splice(0)) {
      shutGate(mailbox);
      void worker?.terminate();
    }
  }

  #start(helper: Helper): void {
    const entry = entryPath("#dist/compiler/engines/wasm/threads/helper.js");
    const worker = new Worker(entry, { workerData: helper.mailbox, execArgv: [] });
    // A helper that cannot start is never offered work, which costs only speed.
    worker.on("error", () => {}).unref();
    running.set(worker, helper.mailbox);
    worker.on("exit", () => running.delete(worker));
    for (const program of this.#programs) worker.postMessage(program);
    helper.worker = worker;
  }
}
