import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { pino } from "pino";
import { Logger, PinoWriter } from "steady-rl";
import { expect, test } from "vitest";
import { histogram } from "../../../callbacks/logging/tensorboard/histogram.js";
import { CsvWriter } from "../../../callbacks/logging/writers/csv-writer.js";
import { formatTable } from "../../../callbacks/logging/writers/table-writer.js";
import { memoryWriter } from "../../support/logs.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

function csvAfter(...rows) {
  const path = join(temporaryFolder(), "progress.csv");
  const logger = new Logger([new CsvWriter(path)]);
  rows.forEach((row, timestep) => {
    logger.write(row, timestep);
    logger.flush();
  });
  return parse(readFileSync(path));
}

test("a row holds the last value, or the mean, and is then forgotten", () => {
  const writer = memoryWriter();
  const logger = new Logger([writer]);
  for (const value of [1, 2, 6]) {
    logger.record("last", value);
    logger.recordMean("mean", value);
  }
  logger.write({ apart: true }, 3);
  logger.dump(5);
  logger.recordMean("mean", 10);
  logger.dump(6);
  logger.dump(7);
  expect(writer.rows).toEqual([
    { timestep: 3, apart: 1 },
    { timestep: 5, last: 6, mean: 3 },
    { timestep: 6, mean: 10 },
  ]);
});

test("a list is copied when it is recorded", () => {
  const writer = memoryWriter();
  const logger = new Logger([writer]);
  const weights = Float32Array.of(1, 2);
  logger.record("weights", weights);
  weights.fill(0);
  logger.dump();
  expect([...writer.rows[0].weights.values]).toEqual([1, 2]);
});

test.each([[undefined], [{ a: 1 }], [["a"]], [{ width: 2, height: 2, data: [0] }]])(
  "%o cannot be logged",
  (value) => {
    expect(() => new Logger().record("key", value)).toThrow(/Cannot log .* as "key"/);
  },
);

test.each(["write", "recordHyperparameters"])("%s refuses a key and a value", (method) => {
  expect(() => new Logger()[method]("score", 5)).toThrow(/needs an object of names and values/);
});

test("nested hyperparameters get dotted names, whatever they are called, until one holds itself", () => {
  const writer = memoryWriter();
  const logger = new Logger([writer]);
  const values = { subnet: { net: { width: 8 } } };
  logger.recordHyperparameters(Object.assign(values, { self: values }));
  logger.dump();
  expect(writer.rows[0].hyperparameters.values).toEqual({
    "subnet.net.width": 8,
    self: expect.any(String),
  });
});

test("a late CSV column widens the earlier rows and leaves their cells alone", () => {
  expect(csvAfter({ a: -1, text: 'x,"y"\nz' }, { a: NaN }, { b: 1e-7, skipped: [1] })).toEqual([
    ["time/total_timesteps", "a", "text", "b"],
    ["0", "-1", 'x,"y"\nz', ""],
    ["1", "NaN", "", ""],
    ["2", "", "", "1e-7"],
  ]);
});

test("a CSV longer than one read is cut back and widened without harm to its text", () => {
  const path = join(temporaryFolder(), "progress.csv");
  const text = `größe,"\n${"x".repeat(999)}`;
  const first = new Logger([new CsvWriter(path)]);
  for (let step = 0; step < 2500; step++) first.write({ größe: text }, step);
  first.flush();
  const resumed = new Logger([new CsvWriter(path, 2200)]);
  resumed.write({ größe: 1, late: 2 }, 2200);
  resumed.flush();
  expect(parse(readFileSync(path))).toEqual([
    ["time/total_timesteps", "größe", "late"],
    ...Array.from({ length: 2200 }, (_, step) => [`${step}`, text, ""]),
    ["2200", "1", "2"],
  ]);
});

test.each(["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])("%j stays text in a CSV", (text) => {
  expect(
    csvAfter({ [text]: text }, { later: 1 })
      .slice(0, 2)
      .map((row) => row[1]),
  ).toEqual([`'${text}`, `'${text}`]);
});

test("a user's pino logger gets each row, whatever its keys", () => {
  const lines = [];
  const log = pino(
    { base: null, timestamp: false },
    { write: (line) => lines.push(JSON.parse(line)) },
  );
  new Logger([new PinoWriter(log)]).write({ "a/b": 2, level: 7, loss: NaN, list: [1, 3] }, 8);
  const list = { count: 2, min: 1, max: 3, mean: 2 };
  expect(lines).toEqual([
    { level: 30, timestep: 8, "a/b": 2, "custom/level": 7, loss: "NaN", list },
  ]);
});

test("the table groups its keys and prints no control characters", () => {
  const row = { "train/loss": 0.123456, "time/fps": 123456.7, "train/note": "a\x1b[2Jb", top: 1 };
  expect(formatTable(new Map(Object.entries(row))).split("\n")).toEqual([
    "--------------------",
    "| time/   |        |",
    "|    fps  | 123457 |",
    "| top     | 1      |",
    "| train/  |        |",
    "|    loss | 0.1235 |",
    "|    note | a [2Jb |",
    "--------------------",
    "",
  ]);
});

test("a histogram counts each finite value once", () => {
  const { counts, limits, ...summary } = histogram(
    Float64Array.of(0, 0.5, 15.5, 30, NaN, Infinity),
  );
  expect(summary).toEqual({ min: 0, max: 30, count: 4, sum: 46, sumOfSquares: 1140.5 });
  expect([counts[0], counts[15], counts[29], limits[0], limits[29]]).toEqual([2, 1, 1, 1, 30]);
  expect(histogram(Float64Array.of(2, 2))).toMatchObject({ counts: [2], limits: [2] });
});
