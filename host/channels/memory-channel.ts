import { receiveMessageOnPort, type MessagePort } from "node:worker_threads";
import type { Channel, Received } from "./channel.js";

/** What a mailbox holds. */
const EMPTY = 0;
const SIGNAL = 1;
const MESSAGE = 2;

/** The two mailboxes lie on different cache lines. */
const MAILBOX_BYTES = 128;
export const CHANNEL_BYTES = 2 * MAILBOX_BYTES;

/** Checks of the mailbox before sleeping: about as long as it takes to wake a thread. */
const SPINS = 4000;
/** After this many fruitless spins in a row, the other end may need this core, so spin rarely. */
const MAX_MISSES = 8;
/** The longest that a wait may hold up the thread's event loop. */
const BLOCK_MS = 1;

export interface AsyncAtomics {
  waitAsync(cells: Int32Array, index: number, value: number): { value: Promise<string> | string };
}

/**
 * A channel between two threads. A cell of shared memory says that a turn has passed, and only
 * messages that are not empty go through the port.
 */
export class MemoryChannel<Outgoing, Incoming> implements Channel<Outgoing, Incoming> {
  readonly #port: MessagePort;
  readonly #inbox: Int32Array;
  readonly #outbox: Int32Array;
  readonly #spins: number;
  /** Whether the last wait was short enough to try blocking for the next. */
  #isQuick = false;
  #misses = 0;
  #isClosed = false;

  /** The two ends take the same `memory`, and the sides 0 and 1. Spinning needs a spare core. */
  constructor(port: MessagePort, memory: SharedArrayBuffer, side: 0 | 1, maySpin: boolean) {
    this.#spins = maySpin ? SPINS : 0;
    this.#port = port;
    this.#inbox = new Int32Array(memory, side * MAILBOX_BYTES, 1);
    this.#outbox = new Int32Array(memory, (1 - side) * MAILBOX_BYTES, 1);
  }

  attach(): void {}

  send(message: Outgoing | undefined): void {
    if (message !== undefined) this.#port.postMessage(message);
    Atomics.store(this.#outbox, 0, message === undefined ? SIGNAL : MESSAGE);
    Atomics.notify(this.#outbox, 0);
  }

  receive(mayBlock: boolean, lingerMs = 0): Received<Incoming> {
    const inbox = this.#inbox;
    if (lingerMs > 0) {
      const end = performance.now() + lingerMs;
      while (Atomics.load(inbox, 0) === EMPTY && performance.now() < end);
    }
    if (mayBlock && this.#isQuick) {
      const spins = this.#misses < MAX_MISSES || this.#misses % MAX_MISSES === 0 ? this.#spins : 0;
      let spin = 0;
      while (spin < spins && Atomics.load(inbox, 0) === EMPTY) spin++;
      if (Atomics.load(inbox, 0) === EMPTY) {
        this.#misses++;
        Atomics.wait(inbox, 0, EMPTY, BLOCK_MS);
      } else if (spin > 0) {
        this.#misses = 0;
      }
    }
    return Atomics.load(inbox, 0) === EMPTY ? this.#receiveLater() : this.#take();
  }

  /** Ends the wait of a `receive` whose message will never come, and frees the port. */
  close(): void {
    this.#isClosed = true;
    Atomics.notify(this.#inbox, 0);
    this.#port.close();
  }

  async #receiveLater(): Promise<Incoming | undefined> {
    const start = performance.now();
    while (Atomics.load(this.#inbox, 0) === EMPTY) {
      // Dropping the promise lets it be collected; the worker's end is reported elsewhere.
      if (this.#isClosed) return new Promise(() => {});
      await (Atomics as unknown as AsyncAtomics).waitAsync(this.#inbox, 0, EMPTY).value;
    }
    this.#isQuick = performance.now() - start < BLOCK_MS;
    return this.#take();
  }

  #take(): Incoming | undefined {
    const mail = Atomics.exchange(this.#inbox, 0, EMPTY);
    return mail === MESSAGE ? (receiveMessageOnPort(this.#port)?.message as Incoming) : undefined;
  }
}
