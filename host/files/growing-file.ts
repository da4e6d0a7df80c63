import { appendFileSync, statSync, truncateSync } from "node:fs";
import { Backlog } from "./backlog.js";
import { whenFreeSync } from "./busy-file.js";

const FLUSH_AT_BYTES = 1 << 20;
/** Images logged to a disk that stays full must not use up the memory. */
const MAX_WAITING_BYTES = 1 << 28;

/**
 * A file that grows by whole records, and never throws: see `Backlog`. It is open only during a
 * flush, so it needs no closing.
 */
export class GrowingFile {
  readonly path: string;
  readonly #backlog: Backlog;
  #waiting: Uint8Array[] = [];
  #waitingBytes = 0;

  constructor(path: string) {
    this.path = path;
    const rest = (): Buffer => Buffer.concat(this.#waiting);
    const write = (): void => {
      if (this.#waiting.length > 0) appendWhole(path, rest());
      this.#waiting = [];
      this.#waitingBytes = 0;
    };
    this.#backlog = new Backlog(path, { write, rest });
  }

  get waitingBytes(): number {
    return this.#waitingBytes;
  }

  /** Says whether it took the record. */
  append(record: Uint8Array): boolean {
    if (this.#waitingBytes > MAX_WAITING_BYTES) return false;
    this.#waiting.push(record);
    this.#waitingBytes += record.length;
    if (this.#waitingBytes > FLUSH_AT_BYTES) this.flushUnlessStuck();
    return true;
  }

  flush(): void {
    this.#backlog.flush();
  }

  flushUnlessStuck(): void {
    this.#backlog.flushUnlessStuck();
  }
}

/** Appends all of `data` or, as on a full disk, none of it. */
export function appendWhole(path: string, data: string | Uint8Array): void {
  const size = sizeOfFile(path);
  try {
    appendFileSync(path, data);
  } catch (error) {
    if (sizeOfFile(path) > size) whenFreeSync(() => truncateSync(path, size));
    throw error;
  }
}

/** 0 for a file that is not there. */
export function sizeOfFile(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
