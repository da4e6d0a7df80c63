import { OptionError } from "../core/errors.js";
import { PATH, checkKnownOptions, checkOption } from "../core/options/index.js";
import { writeOutput } from "../host/files/cannot-write.js";
import { Buffer, createReadStream, existsSync, text } from "../host/node.js";
import { formatTime } from "../vec-env/trading/prices.js";
import type { Backtest } from "./backtest.js";

/** The files to write a backtest to. */
export interface BacktestFiles {
  /** A CSV file with a row for each time. */
  csv?: string;
  /** An HTML page with the table of results and charts. */
  chart?: string;
  /** The page's heading. */
  title?: string;
}

const CSV_HEADER = "date,price,position,equity,drawdown,buy_and_hold_equity,buy_and_hold_drawdown";
const ROWS_AT_ONCE = 4096;

/** Writes a backtest's rows, its charts, or both. */
export async function writeBacktest(result: Backtest, files: BacktestFiles): Promise<void> {
  await checkBacktestFiles(files);
  const { csv, chart, title = "Backtest" } = files;
  if (csv) await writeOutput(csv, () => csvChunks(result));
  if (chart) {
    const { backtestPage } = await import("./backtest-page.js");
    await writeOutput(chart, () => backtestPage(result, title));
  }
}

/** A slip of the hand must not write over the prices or the model. */
export async function checkBacktestFiles(files: BacktestFiles): Promise<void> {
  checkKnownOptions("writeBacktest", files, ["csv", "chart", "title"]);
  const { csv, chart } = files;
  if (chart !== undefined && !/\.html?$/i.test(chart)) {
    throw new OptionError(
      `The chart is a web page, so its name must end in .html, unlike ${chart}.`,
    );
  }
  if (csv === undefined) return;
  checkOption("writeBacktest", "csv", csv, PATH);
  if (!existsSync(csv)) return;
  const start = await text(createReadStream(csv, { end: CSV_HEADER.length - 1 }));
  if (start === "" || start === CSV_HEADER) return;
  throw new OptionError(`${csv} exists and is not the CSV of a backtest. Choose another name.`);
}

async function* csvChunks({ history }: Backtest): AsyncGenerator<Uint8Array> {
  const { times, prices, agent, buyAndHold } = history;
  const columns = [
    prices,
    agent.position,
    agent.equity,
    agent.drawdown,
    buyAndHold.equity,
    buyAndHold.drawdown,
  ];
  yield Buffer.from(`${CSV_HEADER}\n`);
  for (let first = 0; first < times.length; first += ROWS_AT_ONCE) {
    const lines = Array.from(times.subarray(first, first + ROWS_AT_ONCE), (time, i) =>
      [formatTime(time), ...columns.map((column) => column[first + i])].join(","),
    );
    yield Buffer.from(`${lines.join("\n")}\n`);
  }
}
