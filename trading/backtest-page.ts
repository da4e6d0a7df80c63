import { maxIndex, minIndex, range, sort } from "d3-array";
import { htmlPage } from "../viewing/html.js";
import type { Chart, Line } from "../viewing/report.js";
import type { Backtest } from "./backtest.js";
import { STRATEGIES, summaryLines, summaryTable } from "./summary.js";

/** A long line is drawn through the lowest and the highest point of this many stretches. */
const STRETCHES = 2000;

/** One page with a backtest's table and charts. It loads nothing. */
export function backtestPage(result: Backtest, title: string): string {
  const { times, agent } = result.history;
  const both = (line: "equity" | "drawdown", scale: number): Float64Array[] =>
    STRATEGIES.map(([key]) => result.history[key][line].map((value) => scale * value));
  return htmlPage({
    title,
    notes: [
      ...summaryLines(result).map((text) => ({ text })),
      ...result.warnings.map((text) => ({ text, isWarning: true })),
    ],
    tables: [{ title: "Results", rows: summaryTable(result) }],
    tablesFirst: true,
    legend: STRATEGIES.map(([, label]) => ({ label, details: "" })),
    charts: [
      chartOf("Equity", times, both("equity", 1)),
      chartOf("Drawdown, %", times, both("drawdown", -100)),
      chartOf("The agent's position", times, [agent.position], "steps"),
    ],
  });
}

function chartOf(
  title: string,
  times: Float64Array,
  lines: Float64Array[],
  style?: Line["style"],
): Chart {
  const rows = sort(new Set(lines.flatMap(rowsToDraw)));
  const pick = (values: Float64Array): number[] => rows.map((row) => values[row]);
  return {
    title,
    unit: "time",
    x: pick(times),
    lines: lines.map((y, colour) => ({ label: STRATEGIES[colour][1], colour, y: pick(y), style })),
  };
}

/** Averaging would make drawdowns look shallower than they were, so extremes are kept. */
function rowsToDraw(line: Float64Array): number[] {
  const size = Math.ceil(line.length / STRETCHES);
  const extremes = range(0, line.length, size).flatMap((first) => {
    const stretch = line.subarray(first, first + size);
    return [first + minIndex(stretch), first + maxIndex(stretch)];
  });
  return [0, ...extremes, line.length - 1];
}
