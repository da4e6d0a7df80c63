import { LogError, messageOf } from "../../core/errors.js";
import { Backlog } from "../../host/files/backlog.js";
import { whenFree } from "../../host/files/busy-file.js";
import { appendWhole, sizeOfFile } from "../../host/files/growing-file.js";
import {
  Buffer,
  basename,
  dirname,
  existsSync,
  join,
  readFile,
  writeFileSync,
} from "../../host/node.js";
import { keepCopy, replaceLog } from "../logging/log-file.js";
import type { EvaluationResult } from "./evaluate-policy.js";

/** One of an `EvalCallback`'s results. */
export interface Evaluation extends EvaluationResult {
  /** The model's `numTimesteps` when it was evaluated. */
  timesteps: number;
  /** Its `numTimesteps` when the result reached the logs: later, for a background evaluation. */
  loggedAt: number;
}

/** Where a run's evaluations go: `<stem>.jsonl`, with the run's name in a hidden file beside it. */
interface HistoryFile {
  stem: string;
  run: string;
}

/** The evaluations of a run, kept in a file if one is given. */
export class EvaluationHistory {
  evaluations: Evaluation[] = [];
  #bestIndex = -1;
  #file: HistoryFile | undefined;
  #backlog: Backlog | undefined;
  /** How many evaluations the file has, and its size. Undefined if it must be written afresh. */
  #written: { count: number; bytes: number } | undefined;
  #losesRows = false;

  static async runOf(this: void, stem: string): Promise<string | undefined> {
    return whenFree(() => readFile(runPathOf(stem), "utf8")).catch(() => undefined);
  }

  get best(): Evaluation | undefined {
    return this.evaluations[this.#bestIndex];
  }

  get sinceBest(): number {
    return this.evaluations.length - 1 - this.#bestIndex;
  }

  /** Goes on from `timesteps`: later evaluations are dropped, and at 0 that is all of them. */
  async resume(timesteps: number, file?: HistoryFile): Promise<void> {
    if (!file) return this.#keep(this.evaluations, timesteps);
    const path = `${file.stem}.jsonl`;
    Backlog.takeOver(path);
    // Files of the first releases do not name their run.
    const isOwn = ((await EvaluationHistory.runOf(file.stem)) ?? file.run) === file.run;
    const isKnown = this.#file?.run === file.run;
    const fromFile = !isKnown && isOwn && timesteps > 0;
    const known = isKnown ? this.evaluations : fromFile ? await readRecords(path) : [];
    const isUnchanged =
      isKnown &&
      isOwn &&
      this.#file?.stem === file.stem &&
      this.#written?.bytes === sizeOfFile(path);
    this.#keep(known, timesteps);
    const keepsAll = this.evaluations.length === known.length;
    this.#file = file;
    const rest = (): string => this.evaluations.map(toLine).join("");
    this.#backlog = new Backlog(path, { write: () => this.#write(path, file), rest });
    if (isUnchanged && keepsAll) this.flush();
    else this.rewrite({ losesRows: !(fromFile || isUnchanged) || !keepsAll });
  }

  add(evaluation: Evaluation): void {
    this.#push(evaluation);
    this.flush();
  }

  rewrite({ losesRows }: { losesRows: boolean }): void {
    this.#written = undefined;
    this.#losesRows ||= losesRows;
    this.flush();
  }

  flush(): void {
    this.#backlog?.flush();
  }

  #write(path: string, { stem, run }: HistoryFile): void {
    const count = this.evaluations.length;
    if (this.#written?.count === count) return;
    const lines = this.evaluations.slice(this.#written?.count).map(toLine).join("");
    if (this.#written) appendWhole(path, lines);
    else {
      if (this.#losesRows && existsSync(path)) keepCopy(path);
      this.#losesRows = false;
      replaceLog(path, (temporary) => writeFileSync(temporary, lines, { flush: true }));
      replaceLog(runPathOf(stem), (temporary) => writeFileSync(temporary, run, { flush: true }));
    }
    this.#written = { count, bytes: (this.#written?.bytes ?? 0) + Buffer.byteLength(lines) };
  }

  #keep(known: Evaluation[], timesteps: number): void {
    this.evaluations = [];
    this.#bestIndex = -1;
    for (const evaluation of known) if (evaluation.timesteps <= timesteps) this.#push(evaluation);
  }

  #push(evaluation: Evaluation): void {
    if (evaluation.meanReward > (this.best?.meanReward ?? -Infinity)) {
      this.#bestIndex = this.evaluations.length;
    }
    this.evaluations.push(evaluation);
  }
}

function runPathOf(stem: string): string {
  return join(dirname(stem), `.${basename(stem)}.id`);
}

export function toLine(evaluation: Evaluation): string {
  return `${JSON.stringify(evaluation)}\n`;
}

export async function readRecords<Record extends Evaluation>(path: string): Promise<Record[]> {
  if (!existsSync(path)) return [];
  try {
    // What follows the last line break is empty, or a line that a crash cut short.
    const lines = (await whenFree(() => readFile(path, "utf8"))).split("\n").slice(0, -1);
    return lines.map((line) => {
      const record = JSON.parse(line) as Record;
      if ([record.timesteps, record.meanReward].every(Number.isFinite)) return record;
      throw new Error("a line lacks timesteps or meanReward");
    });
  } catch (error) {
    throw new LogError(
      `Cannot go on from the evaluations in ${path}: ${messageOf(error)}. ` +
        `Repair the file, or move it away to start afresh.`,
      { cause: error },
    );
  }
}
