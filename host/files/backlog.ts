import { messageOf } from "../../core/errors.js";
import { join, parse, process, resolve, sleep, writeFileSync } from "../node.js";

const RETRY_MS = 1000;
/** How long after a file's first failure `catchUp` still waits for it. */
const PATIENCE_MS = 2000;

/** Rows in memory that belong in a file. */
export interface Rows {
  /** Writes all of them and forgets them, or throws and keeps them. */
  write(): void;
  /** Those that are left, as a file of their own. */
  rest(): string | Uint8Array;
}

/**
 * Keeps a log's failures from its run. Rows that cannot be written wait, and are tried again every
 * second. If the program ends first, they go to another file.
 */
export class Backlog {
  static readonly #stuck = new Set<Backlog>();
  readonly #path: string;
  readonly #rows: Rows;
  #firstFailure = 0;
  #lastFailure = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(path: string, rows: Rows) {
    this.#path = resolve(path);
    this.#rows = rows;
  }

  /** Gives files that have only just failed a moment to come free. */
  static async catchUp(): Promise<void> {
    const recent = (): Backlog[] =>
      [...Backlog.#stuck].filter((one) => performance.now() - one.#firstFailure < PATIENCE_MS);
    while (recent().length > 0) {
      await sleep(20);
      for (const backlog of recent()) backlog.flush();
    }
  }

  /** Before a new writer reads a file: an earlier one has a last try, and then leaves it alone. */
  static takeOver(path: string): void {
    for (const backlog of [...Backlog.#stuck]) {
      if (backlog.#path !== resolve(path)) continue;
      backlog.flush();
      backlog.#forget();
    }
  }

  static #saveElsewhere(this: void): void {
    for (const backlog of [...Backlog.#stuck]) {
      backlog.flush();
      if (!Backlog.#stuck.has(backlog)) continue;
      const { dir, name, ext } = parse(backlog.#path);
      const other = join(dir, `${name}.rest-${Date.now()}${ext}`);
      try {
        writeFileSync(other, backlog.#rows.rest(), { flag: "wx" });
        // A warning would come too late to be printed.
        process.stderr.write(`The last rows of ${backlog.#path} are in ${other}.\n`);
      } catch {
        // The first failure was reported, and there is nowhere left to write.
      }
    }
  }

  flush(): void {
    try {
      this.#rows.write();
      this.#forget();
    } catch (error) {
      this.#lastFailure = performance.now();
      if (!Backlog.#stuck.has(this)) this.#remember(error);
    }
  }

  /** For a caller that comes often: it skips a file that failed a moment ago. */
  flushUnlessStuck(): void {
    if (!this.#timer || performance.now() - this.#lastFailure > RETRY_MS) this.flush();
  }

  #remember(error: unknown): void {
    if (Backlog.#stuck.size === 0) process.on("exit", Backlog.#saveElsewhere);
    Backlog.#stuck.add(this);
    this.#firstFailure = this.#lastFailure;
    this.#timer = setInterval(() => this.flush(), RETRY_MS).unref();
    process.emitWarning(
      `Cannot write ${this.#path}: ${messageOf(error)}. Its rows wait in memory until it can be ` +
        `written. Close any program that has it open, and check that the disk has room.`,
      "LogWarning",
    );
  }

  #forget(): void {
    if (!Backlog.#stuck.delete(this)) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (Backlog.#stuck.size === 0) process.off("exit", Backlog.#saveElsewhere);
  }
}
