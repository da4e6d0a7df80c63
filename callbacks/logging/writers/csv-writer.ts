import {
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { parse } from "csv-parse/sync";
import { cannotWrite } from "../../../vec-env/files/cannot-write.js";
import { asText, formatCsv } from "../../../vec-env/files/csv-text.js";
import { appendWhole, rewind } from "../log-file.js";
import { TIMESTEP_KEY } from "../log-value.js";
import type { LogRow, LogWriter } from "../log-value.js";

const MAX_BUFFERED_ROWS = 1000;
const CHUNK_BYTES = 1 << 20;

/** Writes numbers and text, with a column per key. A new key widens the rows already written. */
export class CsvWriter implements LogWriter {
  readonly #path: string;
  readonly #columns = new Map([[TIMESTEP_KEY, 0]]);
  #writtenColumns = 0;
  #writtenRows = 0;
  #buffered: string[][] = [];

  /** Goes on after the file's first `rows` rows. */
  constructor(path: string, rows = 0) {
    this.#path = path;
    if (!existsSync(path)) return;
    let [count, bytes] = [0, 0];
    for (const record of recordsOf(path)) {
      if (count > rows) break;
      if (count++ === 0) {
        const [header = []] = parse(Buffer.from(record, "latin1"), { bom: true });
        for (const name of header) this.#columnOf(name);
        this.#writtenColumns = this.#columns.size;
      }
      bytes += record.length + 1;
    }
    rewind(path, { bytes });
    this.#writtenRows = Math.max(count - 1, 0);
  }

  /** How many rows have been flushed. */
  get rows(): number {
    return this.#writtenRows;
  }

  write(row: LogRow, timestep: number): void {
    const cells: string[] = [];
    for (const [key, value] of row) {
      if (typeof value === "object") continue;
      cells[this.#columnOf(asText(key))] = typeof value === "number" ? `${value}` : asText(value);
    }
    if (cells.length === 0) return;
    cells[0] = `${timestep}`;
    if (this.#buffered.push(cells) > MAX_BUFFERED_ROWS) this.flush();
  }

  flush(): void {
    if (this.#buffered.length === 0) return;
    if (this.#columns.size > this.#writtenColumns) this.#widen();
    for (const cells of this.#buffered) cells.length = this.#columns.size;
    appendWhole(this.#path, formatCsv(this.#buffered));
    this.#writtenRows += this.#buffered.length;
    this.#buffered = [];
  }

  #columnOf(name: string): number {
    let column = this.#columns.get(name);
    if (column === undefined) this.#columns.set(name, (column = this.#columns.size));
    return column;
  }

  /** Replaces the file with one that has every column, a piece at a time: it may be very long. */
  #widen(): void {
    const temporary = `${this.#path}.tmp`;
    const ending = `${",".repeat(this.#columns.size - this.#writtenColumns)}\n`;
    try {
      writeFileSync(temporary, formatCsv([[...this.#columns.keys()]]));
      let [piece, isHeader] = ["", true];
      for (const record of existsSync(this.#path) ? recordsOf(this.#path) : []) {
        if (!isHeader) piece += record.replace(/\r$/, "") + ending;
        isHeader = false;
        if (piece.length < CHUNK_BYTES) continue;
        appendFileSync(temporary, piece, "latin1");
        piece = "";
      }
      appendFileSync(temporary, piece, { encoding: "latin1", flush: true });
      renameSync(temporary, this.#path);
    } catch (error) {
      rmSync(temporary, { force: true });
      throw cannotWrite(this.#path, error);
    }
    this.#writtenColumns = this.#columns.size;
  }
}

/**
 * A CSV's whole records without their line breaks, one character to a byte. csv-parse can stream
 * only asynchronously, and a flush must be done when it returns.
 */
function* recordsOf(path: string): Generator<string> {
  const file = openSync(path, "r");
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let [record, isQuoted] = ["", false];
  try {
    for (let length; (length = readSync(file, chunk)) > 0;) {
      for (const part of chunk.toString("latin1", 0, length).split(/(["\n])/)) {
        if (part === '"') isQuoted = !isQuoted;
        const isEnd = part === "\n" && !isQuoted;
        if (isEnd) yield record;
        record = isEnd ? "" : record + part;
      }
    }
  } finally {
    closeSync(file);
  }
}
