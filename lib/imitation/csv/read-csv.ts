import { DatasetError } from "../../../core/errors.js";
import { readFile } from "../../../host/node.js";
import { Pacer } from "../../../host/pacer.js";
import { DecimalMarkFinder } from "../../../host/tables/decimal-mark.js";
import { Problem } from "../../../host/tables/problem.js";
import { checkTableFile } from "../../../host/tables/table-file.js";
import type { Steps } from "../dataset/steps.js";
import { datasetPath } from "../files/layout.js";
import { CsvEpisodes } from "./csv-episodes.js";
import { findCsvHeader, type CsvHeader } from "./csv-header.js";
import type { DatasetCsvOptions } from "./csv-options.js";
import { dataRows } from "./data-rows.js";
import { StepReader } from "./step-reader.js";

/** Reads a CSV file with a row for each step. */
export async function readCsv(
  source: string | URL | Uint8Array,
  options: DatasetCsvOptions,
): Promise<Steps> {
  const input = source instanceof Uint8Array ? source : datasetPath(source, ".csv");
  const isPath = typeof input === "string";
  if (isPath) checkTableFile(input, DatasetError);
  const bytes = isPath ? await readFile(input) : input;
  let header: CsvHeader | undefined;
  try {
    header = findCsvHeader(bytes, options);
    const reader = new StepReader(header, await findDecimalMark(bytes, header, options), options);
    const [episodes, pacer] = [new CsvEpisodes(header, options), new Pacer()];
    for (const row of dataRows(bytes, header)) {
      episodes.add(reader.read(row));
      const wait = pacer.tick();
      if (wait) await wait;
    }
    return episodes.finish();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const fix = Object.entries(error.details.fix ?? {});
    const advice = fix.map(
      ([name, value]) => ` give the option ${name}: ${JSON.stringify(value)}.`,
    );
    const name = isPath ? input : "the CSV file";
    throw new DatasetError(
      `Cannot read ${name}: ${error.located(header?.labels)}${advice.join("")}`,
    );
  }
}

/** Reads on until a number shows the mark, which is usually in the first row. */
async function findDecimalMark(
  bytes: Uint8Array,
  header: CsvHeader,
  { decimal }: DatasetCsvOptions,
): Promise<DecimalMarkFinder> {
  const finder = new DecimalMarkFinder(decimal, "the option decimal", header.delimiter === ",");
  const { observation, action, reward, nextObservation } = header.columns;
  const columns = [
    observation,
    action,
    reward,
    nextObservation,
    header.infos.map(([, i]) => i),
  ].flat();
  const pacer = new Pacer();
  for (const { cells, row } of dataRows(bytes, header)) {
    for (const column of columns) {
      if (finder.mark) return finder;
      finder.examine(cells[column] ?? "", row, column);
    }
    await pacer.tick();
  }
  finder.checkSettled();
  return finder;
}
