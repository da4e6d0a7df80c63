import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { cannotWrite } from "../../../vec-env/cannot-write.js";
import { asText, formatCsv } from "../../../vec-env/csv-text.js";
import { appendWhole, keepCopy } from "../log-file.js";
import { TIMESTEP_KEY } from "../log-value.js";
import type { LogRow, LogWriter } from "../log-value.js";

const MAX_BUFFERED_ROWS = 1000;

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
    const [header = [], ...kept] = this.#read(rows);
    for (const name of header) this.#columnOf(name);
    const text = this.#format([[...this.#columns.keys()], ...kept]);
    if (text !== readFileSync(path, "utf8")) {
      keepCopy(path);
      this.#replace(text);
    }
    this.#writtenColumns = this.#columns.size;
    this.#writtenRows = kept.length;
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
    if (this.#columns.size === this.#writtenColumns) {
      appendWhole(this.#path, this.#format(this.#buffered));
    } else {
      const earlier = existsSync(this.#path) ? this.#read(this.#writtenRows).slice(1) : [];
      this.#replace(this.#format([[...this.#columns.keys()], ...earlier, ...this.#buffered]));
    }
    this.#writtenColumns = this.#columns.size;
    this.#writtenRows += this.#buffered.length;
    this.#buffered = [];
  }

  #columnOf(name: string): number {
    let column = this.#columns.get(name);
    if (column === undefined) this.#columns.set(name, (column = this.#columns.size));
    return column;
  }

  /** The header and the first `rows` rows. A crash may have cut off a later one. */
  #read(rows: number): string[][] {
    return parse(readFileSync(this.#path), { bom: true, to: rows + 1, relax_column_count: true });
  }

  #format(rows: string[][]): string {
    for (const cells of rows) cells.length = this.#columns.size;
    return formatCsv(rows);
  }

  #replace(text: string): void {
    const temporary = `${this.#path}.tmp`;
    try {
      writeFileSync(temporary, text, { flush: true });
      renameSync(temporary, this.#path);
    } catch (error) {
      rmSync(temporary, { force: true });
      throw cannotWrite(this.#path, error);
    }
  }
}
