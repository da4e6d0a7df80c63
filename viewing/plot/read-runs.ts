import { CsvError, parse } from "csv-parse";
import { LogError, inspect } from "../../core/index.js";
import { createReadStream, dirname, existsSync, realpath, stat } from "../../host/node.js";
import { CSV_NAME, TIMESTEP_KEY } from "../../callbacks/logging/log-value.js";
import { findLogs } from "./find-logs.js";
import { readKnownSettings, type KnownSettings } from "./known-settings.js";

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
  try {
    return await curvesOf(path, file.pipe(parser));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new LogError(`${path} is not a CSV log: ${inspect(error.message)}.`, { cause: error });
  } finally {
    file.destroy();
  }
}

/** Gathers the numbers of each column. Text is left out, and so are NaN and the infinities. */
async function curvesOf(path: string, rows: AsyncIterable<string[]>): Promise<Map<string, Curve>> {
  let columns: [key: string, curve: Curve][] | undefined;
  let [row, timestepColumn, isCutShort] = [0, -1, false];
  const refuse = (problem: string): never => {
    throw new LogError(`Row ${row} of ${path} ${problem}.`);
  };
  for await (const cells of rows) {
    // Only the last row may be short: a crash can cut it off.
    if (isCutShort) refuse(`has fewer cells than the header's ${columns!.length}`);
    row++;
    if (!columns) {
      columns = cells.map((key) => [key, { x: [], y: [] }]);
      timestepColumn = cells.indexOf(TIMESTEP_KEY);
      if (timestepColumn < 0) refuse(`must name the columns, ${TIMESTEP_KEY} among them`);
      continue;
    }
    if (cells.length > columns.length) {
      refuse(`has more cells than the header's ${columns.length}. Write 1.5, not 1,5`);
    }
    isCutShort = cells.length < columns.length;
    if (isCutShort) continue;

    const timestep = cells[timestepColumn];
    if (!/^\d+(\.0*)?$|^[\d.]+e\+?\d+$/i.test(timestep)) {
      refuse(`has the timestep ${inspect(timestep)}, which must be a whole number`);
    }
    columns.forEach(([key, curve], column) => {
      const cell = cells[column];
      if (cell !== "" && Number.isFinite(Number(cell))) {
        curve.x.push(Number(timestep));
        curve.y.push(Number(cell));
      } else if (isNumberLike(cell) && /^(rollout|eval|train|time)\//.test(key)) {
        refuse(`has ${inspect(cell)} for ${inspect(key)}. Write it like -1234.5`);
      }
    });
  }
  return new Map(columns?.filter(([key, { x }]) => key !== TIMESTEP_KEY && x.length > 0));
}

/** Digits and no letters, as in the `1,5` or `12 %` that a spreadsheet may save. */
function isNumberLike(cell: string): boolean {
  return /\p{Nd}/u.test(cell) && !/\p{L}/u.test(cell);
}
