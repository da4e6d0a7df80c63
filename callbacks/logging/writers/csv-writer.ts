import { parse } from "csv-parse/sync";
import { Backlog } from "../../../host/files/backlog.js";
import { asText, formatCsv } from "../../../host/files/csv-text.js";
import { appendWhole } from "../../../host/files/growing-file.js";
import {
  Buffer,
  appendFileSync,
  closeSync,
  existsSync,
  openSync,
  readSync,
  writeFileSync,
} from "../../../host/node.js";
import { replaceLog, rewind } from "../log-file.js";
import { TIMESTEP_KEY, type LogRow, type LogWriter } from "../log-value.js";

const MAX_BUFFERED_ROWS = 1000;
const CHUNK_BYTES = 1 << 20;

/** A row's cells, by the names of their columns. */
type Cells = Map<string, string>;

/** The run's rows so far, each with its timestep, from another of its logs. */
type EarlierRows = () => [row: LogRow, timestep: number][];

/** Writes numbers and text, with a column per key. A new key widens the rows already written. */
export class CsvWriter implements LogWriter {
  readonly #path: string;
  readonly #backlog: Backlog;
  #columns = [TIMESTEP_KEY];
  #hasHeader = false;
  #rows: number;
  #waiting: Cells[] = [];
  /** Until the file, which may be busy, has been read and cut to its first rows. */
  #toOpen: { rows: number; earlier: EarlierRows } | undefined;

  /** Goes on after the file's first `rows` rows. Those that it lacks come from `earlier`. */
  constructor(path: string, rows = 0, earlier: EarlierRows = () => []) {
    Backlog.takeOver(path);
    this.#path = path;
    this.#rows = rows;
    this.#toOpen = { rows, earlier };
    const rest = (): string => {
      const columns = this.#allColumns();
      return formatCsv([columns]) + this.#format(columns);
    };
    this.#backlog = new Backlog(path, { write: () => this.#writeWaiting(), rest });
    this.flush();
  }

  /** How many rows there are, with those that still wait. */
  get rows(): number {
    return this.#rows;
  }

  write(row: LogRow, timestep: number): void {
    const cells = cellsOf(row, timestep);
    if (!cells) return;
    this.#rows++;
    if (this.#waiting.push(cells) > MAX_BUFFERED_ROWS) this.#backlog.flushUnlessStuck();
  }

  flush(): void {
    this.#backlog.flush();
  }

  #writeWaiting(): void {
    if (this.#toOpen) this.#open(this.#toOpen.rows, this.#toOpen.earlier);
    this.#toOpen = undefined;
    if (this.#waiting.length === 0) return;
    const columns = this.#allColumns();
    if (!this.#hasHeader || columns.length > this.#columns.length) this.#widen(columns);
    appendWhole(this.#path, this.#format(columns));
    this.#waiting = [];
  }

  #open(rows: number, earlier: EarlierRows): void {
    let [count, bytes] = [0, 0];
    for (const record of recordsOf(this.#path)) {
      if (count > rows) break;
      if (count++ === 0) {
        const [header = []] = parse(Buffer.from(record, "latin1"), { bom: true });
        this.#columns = [...new Set([TIMESTEP_KEY, ...header])];
        this.#hasHeader = true;
      }
      bytes += record.length + 1;
    }
    rewind(this.#path, { bytes });
    const found = Math.max(count - 1, 0);
    if (found === rows) return;
    const all = earlier().flatMap(([row, timestep]) => cellsOf(row, timestep) ?? []);
    this.#waiting = [...all.slice(found, rows), ...this.#waiting];
  }

  #allColumns(): string[] {
    const columns = new Set(this.#columns);
    for (const cells of this.#waiting) for (const name of cells.keys()) columns.add(name);
    return [...columns];
  }

  #format(columns: string[]): string {
    return formatCsv(this.#waiting.map((cells) => columns.map((name) => cells.get(name) ?? "")));
  }

  /** Replaces the file with one that has every column, a piece at a time: it may be very long. */
  #widen(columns: string[]): void {
    const ending = `${",".repeat(columns.length - this.#columns.length)}\n`;
    replaceLog(this.#path, (temporary) => {
      writeFileSync(temporary, formatCsv([columns]));
      let [piece, isHeader] = ["", true];
      for (const record of recordsOf(this.#path)) {
        if (!isHeader) piece += record.replace(/\r$/, "") + ending;
        isHeader = false;
        if (piece.length < CHUNK_BYTES) continue;
        appendFileSync(temporary, piece, "latin1");
        piece = "";
      }
      appendFileSync(temporary, piece, { encoding: "latin1", flush: true });
    });
    this.#columns = columns;
    this.#hasHeader = true;
  }
}

/** Undefined for a row with neither numbers nor text. */
function cellsOf(row: LogRow, timestep: number): Cells | undefined {
  const cells: Cells = new Map();
  for (const [key, value] of row) {
    if (typeof value === "object") continue;
    cells.set(asText(key), typeof value === "number" ? `${value}` : asText(value));
  }
  return cells.size > 0 ? cells.set(TIMESTEP_KEY, `${timestep}`) : undefined;
}

/**
 * A CSV's whole records without their line breaks, one character to a byte. csv-parse can stream
 * only asynchronously, and a flush must be done when it returns.
 */
function* recordsOf(path: string): Generator<string> {
  if (!existsSync(path)) return;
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
