import { EngineError } from "../../../../core/errors.js";
import { entryPath } from "../../../../host/workers/entry-path.js";
import { behindGate } from "../../../../host/workers/loading-gate.js";
import type { Gate } from "../../../../host/workers/loading-gate.js";
import { Worker } from "../../../../host/node.js";
import type { CompiledProgram, Task } from "../instantiate.js";
import { MAILBOX_BYTES, Mailbox, swap, waitWhile, wake } from "./mailbox.js";

interface Helper {
  readonly mailbox: Int32Array;
  worker?: Worker;
  gate?: Gate;
}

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
      wake(mailbox);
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
        throw new EngineError("A thread of the engine failed. Train with threads: 1 to see why.");
      }
    }
  }

  /** Ends the helpers now. Between runs none is at work. */
  dismiss(): void {
    for (const { gate, worker } of this.#helpers.splice(0)) {
      gate?.shut();
      void worker?.terminate();
    }
  }

  #start(helper: Helper): void {
    const entry = entryPath("#dist/compiler/engines/cpu/threads/helper.js");
    const [worker, gate] = behindGate(
      () => new Worker(entry, { workerData: helper.mailbox, execArgv: [] }),
    );
    // A helper that cannot start is never offered work, which costs only speed.
    worker.on("error", () => {}).unref();
    worker.on("exit", gate.forget);
    for (const program of this.#programs) worker.postMessage(program);
    Object.assign(helper, { worker, gate });
  }
}
