import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { sizeOfFile } from "../../callbacks/logging/log-file.js";
import { isLocked, lock } from "../../callbacks/logging/run-folder.js";
import { LogError, messageOf, OptionError, UsageError } from "../../core/errors.js";
import { writeAtomically } from "../../host/files/atomic-write.js";
import { Backlog } from "../../host/files/backlog.js";
import { isBusy } from "../../host/files/busy-file.js";
import { cannotWrite } from "../../host/files/cannot-write.js";
import {
  Buffer,
  appendFileSync,
  existsSync,
  join,
  mkdirSync,
  readFileSync,
  statSync,
} from "../../host/node.js";
import { checkSpace } from "../search-space.js";
import { isEntry, STUDY_FORMAT, type Entry, type StudyHeader } from "./entries.js";
import { Study } from "./study.js";

/** A line of JSON for the header, and then one for each entry. */
const FILE_NAME = "study.jsonl";

export function holdsStudy(folder: string): boolean {
  return existsSync(join(folder, FILE_NAME));
}

/** Reads the study in a folder, which a search may be writing to. */
export function readStudy(folder: string): Study {
  if (!holdsStudy(folder)) throw new OptionError(`There is no study in ${folder}.`);
  const path = join(folder, FILE_NAME);
  return parseStudy(linesOf(path), path);
}

/** The one writer of a study's folder. */
export class StudyFile {
  readonly #path: string;
  readonly close: () => void;
  readonly #backlog: Backlog;
  #size = 0;
  /** The lines that a busy file has yet to take. */
  #waiting = "";

  /** Keeps other writers out until `close`. */
  constructor(readonly folder: string) {
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
      throw new OptionError(`A study needs a folder, but ${folder} is a file.`);
    }
    if (isLocked(folder)) throw secondWriter(folder);
    try {
      mkdirSync(folder, { recursive: true });
      this.close = lock(folder);
    } catch (error) {
      throw cannotWrite(folder, error);
    }
    this.#path = join(folder, FILE_NAME);
    const rows = { write: () => this.#write(true), rest: () => this.#waiting };
    this.#backlog = new Backlog(this.#path, rows);
  }

  /** The folder's study, if `check` lets it pass, or else a new one. It stores its entries here. */
  async open(header: StudyHeader, check: (stored: StudyHeader) => void): Promise<Study> {
    Backlog.takeOver(this.#path);
    const isNew = !holdsStudy(this.folder);
    const lines = isNew ? [JSON.stringify(header)] : linesOf(this.#path);
    const study = parseStudy(lines, this.#path);
    check(study.header);
    // Writing it afresh drops a line that a crash cut short.
    await writeAtomically(this.#path, () => `${lines.join("\n").trimEnd()}\n`);
    this.#size = sizeOfFile(this.#path);
    study.store = (entry) => this.#append(entry);
    return study;
  }

  #append(entry: Entry): void {
    this.#waiting += `${JSON.stringify(entry)}\n`;
    try {
      this.#write(entry.event === "finish");
    } catch (error) {
      if (isBusy(error)) return this.#backlog.flush();
      throw error instanceof UsageError ? error : cannotWrite(this.#path, error);
    }
  }

  #write(flush: boolean): void {
    if (this.#waiting === "") return;
    // The lock knows only this machine's processes, and folders can be shared.
    if (sizeOfFile(this.#path) !== this.#size) throw secondWriter(this.folder);
    appendFileSync(this.#path, this.#waiting, { flush });
    this.#size += Buffer.byteLength(this.#waiting);
    this.#waiting = "";
  }
}

function secondWriter(folder: string): UsageError {
  return new UsageError(
    `Another search is writing to the study in ${folder}. Stop that one first, or choose another ` +
      `folder. To run more trials at once, give one search more workers.`,
  );
}

/** Without a last line that was cut short. */
function linesOf(path: string): string[] {
  const lines = legacyHookDecode(readFileSync(path)).split(/\r\n?|\n/);
  return parseJson(lines[lines.length - 1]) === undefined ? lines.slice(0, -1) : lines;
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function parseStudy(lines: readonly string[], path: string): Study {
  let study: Study | undefined;
  const damaged = (reason: string): LogError =>
    new LogError(
      `Cannot read the study ${path}: ${reason} Repair the file, or choose another folder.`,
    );
  for (const [index, line] of lines.entries()) {
    if (line.trim() === "") continue;
    const value = parseJson(line);
    try {
      if (!study) study = new Study(checkHeader(value as StudyHeader | undefined));
      else if (isEntry(value, study.header.space, study.trials.length)) study.add(value);
      else throw new Error("it is not an entry that can stand there.");
    } catch (error) {
      throw damaged(`on line ${index + 1}, ${messageOf(error)}`);
    }
  }
  if (!study) throw damaged("it is empty.");
  return study;
}

function checkHeader(header: StudyHeader | undefined): StudyHeader {
  if (header && header.format > STUDY_FORMAT) {
    throw new Error(`its format is ${header.format}, which needs a newer steady-rl.`);
  }
  const isWhole =
    header?.format === STUDY_FORMAT &&
    typeof header.id === "string" &&
    Number.isSafeInteger(header.seed) &&
    ["maximize", "minimize"].includes(header.direction);
  if (!isWhole) throw new Error("it is not the start of a study.");
  return { ...header, space: checkSpace(header.space) };
}
