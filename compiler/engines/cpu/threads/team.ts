import { EngineError } from "../../../../core/errors.js";
import type { CompiledProgram, Task } from "../instantiate.js";
import { MAILBOX_BYTES, Mailbox, swap, waitWhile, wake } from "./mailbox.js";
import { startHelper, type HelperThread } from "./start-helper.js";

interface Helper {
  readonly mailbox: Int32Array;
  thread?: HelperThread;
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
    for (const { thread } of this.#helpers) thread?.send(program);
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
    for (const { thread } of this.#helpers.splice(0)) thread?.stop();
  }

  #start(helper: Helper): void {
    helper.thread = startHelper(helper.mailbox);
    for (const program of this.#programs) helper.thread.send(program);
  }
}
