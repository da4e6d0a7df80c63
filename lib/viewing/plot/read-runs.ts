import { createReadStream, existsSync } from "node:fs";
import { readFile, readdir, realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { CsvError, parse } from "csv-parse";
import { CSV_NAME, JSON_NAME, TIMESTEP_KEY } from "../../../callbacks/logging/log-value.js";
import { LogError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";

/** Values against timesteps. */
export interface Curve {
  x: number[];
  y: number[];
}

export interface Run {
  /** The path of its CSV. */
  path: string;
  curves: Map<string, Curve>;
  hyperparameters: Record<string, unknown>;
}

const MAX_DEPTH = 4;
const MAX_ROW_BYTES = 1 << 24;
const HEAD_BYTES = 1 << 16;
/** What sets runs of `steady-rl train` apart, and is not among a model's hyperparameters. */
const RUN_SETTINGS = [
  "env",
  "envOptions",
  "wrappers",
  "prices",
  "split",
  "normalize",
  "frameStack",
  "policy",
  "from",
];
/** How a config says that one of them is not used. */
const UNUSED = ["null", "false", "1", "[]", "{}"];

/** Reads each CSV that is named, and every `progress.csv` in the folders that are. */
export async function readRuns(paths: readonly string[]): Promise<Run[]> {
  const runs = new Map<string, Run>();
  for (const path of paths) {
    if (!existsSync(path)) throw new LogError(`There is no ${path}. Give the folder of a run.`);
    const files = (await stat(path)).isDirectory() ? await findLogs(path, MAX_DEPTH) : [path];
    if (files.length === 0) {
      throw new LogError(
        `There is no ${CSV_NAME} in ${path} or the ${MAX_DEPTH} levels below it. ` +
          `steady-rl train writes one, and so does a model with the option logDir.`,
      );
    }
    for (const file of files) {
      const hyperparameters = {
        ...(await readHyperparameters(file)),
        ...(await readRunSettings(file)),
      };
      runs.set(await realpath(file), {
        path: file,
        curves: await readCurves(file),
        hyperparameters,
      });
    }
  }
  return [...runs.values()];
}

async function findLogs(folder: string, depth: number): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const found: string[] = [];
  for (const entry of entries) {
    const path = join(folder, entry.name);
    if (entry.name === CSV_NAME) found.push(path);
    else if (depth > 0 && entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name)) {
      found.push(...(await findLogs(path, depth - 1)));
    }
  }
  return found;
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

/** They are among the first of the JSON lines beside the CSV. Without those, none are known. */
async function readHyperparameters(csvPath: string): Promise<Record<string, unknown>> {
  try {
    const head = createReadStream(join(dirname(csvPath), JSON_NAME), { end: HEAD_BYTES });
    const line = (await text(head)).split("\n").find((one) => one.includes('"hyperparameters":'));
    return { ...(JSON.parse(line ?? "{}") as Partial<Run>).hyperparameters };
  } catch {
    return {};
  }
}

/** Those in use, as text, if the log lies in the folder of a run. */
async function readRunSettings(csvPath: string): Promise<Record<string, unknown>> {
  try {
    const config = await readFile(join(dirname(csvPath), "..", "..", "config.json"), "utf8");
    const settings = JSON.parse(config) as Record<string, unknown>;
    if (typeof settings.env !== "string") return {};
    const texts = RUN_SETTINGS.map((name) => {
      const value = settings[name] ?? null;
      return [name, typeof value === "string" ? value : JSON.stringify(value)] as const;
    });
    return Object.fromEntries(texts.filter(([, text]) => !UNUSED.includes(text)));
  } catch {
    return {};
  }
}
