import { CsvError, parse } from "csv-parse";
import { CSV_NAME, TIMESTEP_KEY } from "../../callbacks/logging/log-value.js";
import { LogError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { createReadStream, dirname, existsSync, realpath, stat } from "../../host/node.js";
import { findLogs } from "./find-logs.js";
import { readKnownSettings } from "./known-settings.js";
import type { KnownSettings } from "./known-settings.js";

/** Values against timesteps. */
export interface Curve {
  x: number[];
  y: number[];
}

export interface Run extends KnownSettings {
  /** The path of its CSV. */
  path: string;
  curves: Map<string, Curve>;
}

const MAX_ROW_BYTES = 1 << 24;

/**
 * Reads each CSV that is named, and every `progress.csv` in the folders that are. `note` is told
 * of each run that cannot be drawn.
 */
export async function readRuns(
  paths: readonly string[],
  note: (line: string) => void = () => {},
): Promise<Run[]> {
  const runs = new Map<string, Run>();
  for (const path of paths) {
    if (!existsSync(path)) throw new LogError(`There is no ${path}. Give the folder of a run.`);
    const files = (await stat(path)).isDirectory() ? await findLogs(path, note) : [path];
    if (files.length === 0) {
      throw new LogError(
        `There is no ${CSV_NAME} in ${path} or below it. ` +
          `steady-rl train writes one, and so does a model with the option logDir.`,
      );
    }
    for (const file of files) {
      const curves = await readCurves(file);
      if (curves.size === 0) note(`${file} holds no numbers yet.`);
      const settings = await readKnownSettings(dirname(file), curves);
      runs.set(await realpath(file), { path: file, curves, ...settings });
    }
  }
  return [...runs.values()];
}

async function readCurves(path: string): Promise<Map<string, Curve>> {
  const parser = parse({
    bom: true,
    trim: true,
    delimiter: [",", ";", "\t"],
    record_delimiter: ["\r\n", "\n", "\r"],
    relax_column_count: true,
    skip_records_with_empty_values: true,
    max_record_size: MAX_ROW_BYTES,
  });
  const file = createReadStream(path).on("error", (error) => parser.destroy(error));
  let table: CurveTable | undefined;
  try {
    for await (const cells of file.pipe(parser) as AsyncIterable<string[]>) {
      if (table) table.add(cells);
      else table = new CurveTable(path, cells);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new LogError(`${path} is not a CSV log: ${inspect(error.message)}.`, { cause: error });
  } finally {
    file.destroy();
  }
  return table?.curves ?? new Map();
}

/** Gathers the numbers of each column. Text is left out, and so are NaN and the infinities. */
class CurveTable {
  readonly #path: string;
  readonly #keys: string[];
  readonly #columns: Curve[];
  readonly #timestepColumn: number;
  #row = 1;
  #cutShort = false;

  constructor(path: string, keys: string[]) {
    this.#path = path;
    this.#keys = keys;
    this.#columns = keys.map(() => ({ x: [], y: [] }));
    this.#timestepColumn = keys.indexOf(TIMESTEP_KEY);
    if (this.#timestepColumn < 0) this.#refuse(`must name the columns, ${TIMESTEP_KEY} among them`);
  }

  get curves(): Map<string, Curve> {
    const all = this.#keys.map((key, column) => [key, this.#columns[column]] as const);
    return new Map(all.filter(([key, { x }]) => key !== TIMESTEP_KEY && x.length > 0));
  }

  add(cells: string[]): void {
    // Only the last row may be short: a crash can cut it off.
    if (this.#cutShort) this.#refuse(`has fewer cells than the header's ${this.#keys.length}`);
    this.#row++;
    if (cells.length > this.#keys.length) {
      this.#refuse(`has more cells than the header's ${this.#keys.length}. Write 1.5, not 1,5`);
    }
    this.#cutShort = cells.length < this.#keys.length;
    if (this.#cutShort) return;

    const timestep = cells[this.#timestepColumn];
    if (!/^\d+(\.0*)?$|^[\d.]+e\+?\d+$/i.test(timestep)) {
      this.#refuse(`has the timestep ${inspect(timestep)}, which must be a whole number`);
    }
    cells.forEach((cell, column) => this.#addCell(Number(timestep), cell, column));
  }

  #addCell(timestep: number, cell: string, column: number): void {
    if (cell === "") return;
    const value = Number(cell);
    if (Number.isFinite(value)) {
      this.#columns[column].x.push(timestep);
      this.#columns[column].y.push(value);
    } else if (/^(rollout|eval|train|time)\//.test(this.#keys[column]) && isNumberLike(cell)) {
      this.#refuse(
        `has ${inspect(cell)} for ${inspect(this.#keys[column])}. Write it like -1234.5`,
      );
    }
  }

  #refuse(problem: string): never {
    throw new LogError(`Row ${this.#row} of ${this.#path} ${problem}.`);
  }
}

/** Digits and no letters, as in the `1,5` or `12 %` that a spreadsheet may save. */
function isNumberLike(cell: string): boolean {
  return /\p{Nd}/u.test(cell) && !/\p{L}/u.test(cell);
}
