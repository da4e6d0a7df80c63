import { pino } from "pino";
import { Buffer, join, readFileSync } from "../../../host/node.js";
import { LogFile, rewind, sizeOfFile, startsWith, type FileMark } from "../log-file.js";
import { CSV_NAME, JSON_NAME, type LogRow } from "../log-value.js";
import type { FileFormat, FileWriter } from "../run-files.js";
import { CsvWriter } from "./csv-writer.js";
import { PinoWriter, rowOfLine } from "./pino-writer.js";

/** The CSV changes as columns appear, so the JSON lines vouch for both files. */
type Mark = FileMark & { csvRows: number };

/** `progress.csv` and `log.jsonl`. */
export const format: FileFormat<Mark> = {
  start: (folder) => new TextFilesWriter(folder),

  holds: (folder, mark) => startsWith(join(folder, JSON_NAME), mark),

  goesPast: (folder, mark) => sizeOfFile(join(folder, JSON_NAME)) > mark.bytes,

  resume(folder, mark) {
    rewind(join(folder, JSON_NAME), mark);
    return new TextFilesWriter(folder, mark);
  },
};

class TextFilesWriter implements FileWriter<Mark> {
  readonly #jsonFile: LogFile;
  readonly #json: PinoWriter;
  readonly #csv: CsvWriter;

  constructor(folder: string, mark?: Mark) {
    const file = new LogFile(join(folder, JSON_NAME), mark);
    const log = pino({ base: null }, { write: (line) => void file.append(Buffer.from(line)) });
    if (!mark) log.info("The run started.");
    this.#jsonFile = file;
    this.#json = new PinoWriter(log);
    // The CSV lacks rows if it was still open in a spreadsheet when the last process ended.
    this.#csv = new CsvWriter(join(folder, CSV_NAME), mark?.csvRows, () => {
      const text = readFileSync(file.path).toString("utf8", 0, mark?.bytes);
      return text.split("\n").slice(0, -1).map(rowOfLine);
    });
  }

  get mark(): Mark {
    return { ...this.#jsonFile.mark, csvRows: this.#csv.rows };
  }

  get isAtEnd(): boolean {
    return this.#jsonFile.isAtEnd;
  }

  write(row: LogRow, timestep: number): void {
    this.#json.write(row, timestep);
    this.#csv.write(row, timestep);
  }

  flush(): void {
    this.#jsonFile.flush();
    this.#csv.flush();
  }
}
