import { extent, maxIndex, minIndex, range, sort, ticks } from "d3-array";
import { DAY, formatTime } from "../vec-env/trading/prices.js";
import { escapeHtml, htmlPage } from "../viewing/html.js";
import { CHART_STYLE, colourOf, drawAxes, htmlFigure, swatch } from "../viewing/plot/chart.js";
import type { Backtest } from "./backtest.js";
import { STRATEGIES, summaryLines, summaryTable } from "./summary.js";

const WIDTH = 900;
/** A long line is drawn through the lowest and the highest point of this many stretches. */
const STRETCHES = 800;

const STYLE = `
body { max-width: 62rem; }
p { margin: 0.2rem 0; }
.warning { margin: 0.6rem 0; padding: 0.4rem 0.7rem; border-left: 4px solid #e69f00; background: #e69f0022; }
table { margin: 1rem 0; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.15rem 0 0.15rem 2rem; text-align: right; }
th:first-child { padding-left: 0; text-align: left; font-weight: normal; }
figure { margin: 0 0 0.5rem; }
figcaption { font-weight: 600; }${CHART_STYLE}
polyline { stroke-width: 1.4; }`;

/** One page with a backtest's table and charts. It runs no script and loads nothing. */
export function backtestPage(result: Backtest, title: string): string {
  const { times, agent } = result.history;
  const both = (line: "equity" | "drawdown", scale: number): Float64Array[] =>
    STRATEGIES.map(([key]) => result.history[key][line].map((value) => scale * value));
  const body = [
    ...summaryLines(result).map((line) => `<p>${escapeHtml(line)}</p>`),
    ...result.warnings.map((warning) => `<p class="warning">${escapeHtml(warning)}</p>`),
    drawTable(summaryTable(result)),
    drawFigure("Equity", 300, times, both("equity", 1)),
    drawFigure("Drawdown, %", 190, times, both("drawdown", -100)),
    drawFigure("The agent's position", 150, times, [agent.position], true),
  ].join("\n");
  return htmlPage({ title, policy: "script-src 'none'", style: STYLE, body });
}

function drawTable([[, ...headings], ...rows]: string[][]): string {
  const head = headings.map((text, i) => `<th>${swatch(i)}${text}</th>`);
  const lines = rows.map(
    ([label, ...cells]) =>
      `<tr><th>${label}</th>${cells.map((cell) => `<td>${cell}</td>`).join("")}</tr>`,
  );
  return `<table><tr><th></th>${head.join("")}</tr>\n${lines.join("\n")}</table>`;
}

function drawFigure(
  name: string,
  height: number,
  times: Float64Array,
  lines: Float64Array[],
  isStepped = false,
): string {
  const across = { unit: "", from: times[0], to: times.at(-1)!, ticks: timeTicks(times) };
  const values = lines.flatMap((line) => extent(line) as [number, number]);
  const chart = drawAxes(
    { name: `${name} over time`, size: [WIDTH, height], across, values },
    (x, y) =>
      lines
        .map((line, index) => {
          const points = rowsToDraw(line).flatMap((row) => {
            // A position is held from the row before.
            const held = isStepped && row > 0 ? [row - 1, row] : [row];
            return held.map((at) => `${x(times[at])},${y(line[row])}`);
          });
          return `<polyline color="${colourOf(index)}" points="${points.join(" ")}"/>`;
        })
        .reverse(),
  );
  return htmlFigure({ title: name, chart });
}

/** Averaging would make drawdowns look shallower than they were, so extremes are kept. */
function rowsToDraw(line: Float64Array): number[] {
  const size = Math.ceil(line.length / STRETCHES);
  const extremes = range(0, line.length, size).flatMap((first) => {
    const stretch = line.subarray(first, first + size);
    return [first + minIndex(stretch), first + maxIndex(stretch)];
  });
  return sort(new Set([0, ...extremes, line.length - 1]));
}

/** At the starts of years, months, days or minutes: the longest of which enough fit. */
function timeTicks(times: Float64Array): [time: number, label: string][] {
  const [from, to] = [times[0], times.at(-1)!];
  const every = (step: number, length: number): [number, string][] =>
    range(Math.ceil(from / step) * step, to, step).map((time) => [
      time,
      new Date(time).toISOString().slice(0, length).replace("T", " "),
    ]);
  const days = (to - from) / DAY;
  if (days < 3) return every(Math.ceil(days * 48) * 300_000, 16);
  if (days < 100) return every(Math.ceil(days / 7) * DAY, 10);

  const [first, last] = [from, to].map((time) => new Date(time).getUTCFullYear());
  const step = [1, 2, 3, 6].find((months) => days / 30 / months < 9);
  const starts = step
    ? range(0, 12 * (last - first + 1), step).map((month) => Date.UTC(first, month))
    : ticks(first, last, Math.min(8, last - first)).map((year) => Date.UTC(year, 0));
  return starts
    .filter((time) => time >= from && time <= to)
    .map((time) => [time, formatTime(time).slice(0, step ? 7 : 4)]);
}
