import { CsvError, parse } from "csv-parse";
import { TIMESTEP_KEY } from "../../callbacks/logging/log-value.js";
import { LogError, inspect } from "../../core/index.js";
import { Buffer, open } from "../../host/node.js";

/** Values against timesteps. */
export interface Curve {
  x: number[];
  y: number[];
}

const MAX_ROW_BYTES = 1 << 24;
/** By this much of its end, a file that has only grown is told from one that was written again. */
const TAIL_BYTES = 256;
const LINE_FEED = 10;

/** The numbers in a CSV log, which may be growing. Text is left out, and so are NaN and the infinities. */
export class CurveReader {
  #columns: [key: string, curve: Curve][] | undefined;
  #timestepColumn = -1;
  #row = 0;
  #isCutShort = false;
  #read: { size: number; changedAt: number; tail: Buffer } | undefined;

  constructor(readonly path: string) {}

  get curves(): Map<string, Curve> {
    return new Map(this.#columns?.filter(([key, { x }]) => key !== TIMESTEP_KEY && x.length > 0));
  }

  /** Takes in the rows that are new, and says whether the file had changed. */
  async update(): Promise<boolean> {
    const file = await open(this.path);
    const tailAt = async (end: number): Promise<Buffer> => {
      const tail = Buffer.alloc(Math.min(end, TAIL_BYTES));
      return (await file.read(tail, 0, tail.length, end - tail.length)).buffer;
    };
    try {
      const { size, mtimeMs: changedAt } = await file.stat();
      const read = this.#read;
      if (read?.size === size && read.changedAt === changedAt) return false;
      const goesOn =
        read?.tail.at(-1) === LINE_FEED &&
        size > read.size &&
        read.tail.equals(await tailAt(read.size));
      if (!goesOn) [this.#columns, this.#row, this.#isCutShort] = [undefined, 0, false];
      this.#read = undefined;
      const start = goesOn ? read.size : 0;
      const tail = await tailAt(size);
      if (size > 0)
        await this.#parse(file.createReadStream({ start, end: size - 1, autoClose: false }));
      this.#read = { size, changedAt, tail };
      return true;
    } finally {
      await file.close();
    }
  }

  async #parse(bytes: NodeJS.ReadableStream): Promise<void> {
    const parser = parse({
      bom: true,
      trim: true,
      delimiter: [",", ";", "\t"],
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      skip_records_with_empty_values: true,
      max_record_size: MAX_ROW_BYTES,
    });
    bytes.on("error", (error: Error) => parser.destroy(error));
    try {
      for await (const cells of bytes.pipe(parser)) this.#add(cells as string[]);
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      throw new LogError(`${this.path} is not a CSV log: ${inspect(error.message)}.`, {
        cause: error,
      });
    }
  }

  #add(cells: string[]): void {
    const columns = this.#columns;
    // Only the last row may be short: a crash can cut it off.
    if (this.#isCutShort) this.#refuse(`has fewer cells than the header's ${columns!.length}`);
    this.#row++;
    if (!columns) {
      this.#columns = cells.map((key) => [key, { x: [], y: [] }]);
      this.#timestepColumn = cells.indexOf(TIMESTEP_KEY);
      if (this.#timestepColumn < 0)
        this.#refuse(`must name the columns, ${TIMESTEP_KEY} among them`);
      return;
    }
    if (cells.length > columns.length) {
      this.#refuse(`has more cells than the header's ${columns.length}. Write 1.5, not 1,5`);
    }
    this.#isCutShort = cells.length < columns.length;
    if (this.#isCutShort) return;

    const timestep = cells[this.#timestepColumn];
    if (!/^\d+(\.0*)?$|^[\d.]+e\+?\d+$/i.test(timestep)) {
      this.#refuse(`has the timestep ${inspect(timestep)}, which must be a whole number`);
    }
    const x = Number(timestep);
    columns.forEach(([key, curve], column) => {
      const cell = cells[column];
      const y = cell === "" ? NaN : Number(cell);
      if (Number.isFinite(y)) {
        curve.x.push(x);
        curve.y.push(y);
      } else if (isNumberLike(cell) && /^(rollout|eval|train|time)\//.test(key)) {
        this.#refuse(`has ${inspect(cell)} for ${inspect(key)}. Write it like -1234.5`);
      }
    });
  }

  #refuse(problem: string): never {
    throw new LogError(`Row ${this.#row} of ${this.path} ${problem}.`);
  }
}

/** Digits and no letters, as in the `1,5` or `12 %` that a spreadsheet may save. */
function isNumberLike(cell: string): boolean {
  return /\p{Nd}/u.test(cell) && !/\p{L}/u.test(cell);
}
