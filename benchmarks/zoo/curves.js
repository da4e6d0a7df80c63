// The learning curves of docs/scores.md: one picture, with a chart for each env.
import { greatest, group } from "d3-array";
import { CHART_SIZE, CHART_STYLE, colourOf, drawChart } from "../../dist/lib/viewing/plot/chart.js";

const COLUMNS = 3;
const [TITLE_HEIGHT, LEGEND_HEIGHT, LEGEND_STEP] = [30, 44, 120];
const [CELL_WIDTH, CELL_HEIGHT] = [CHART_SIZE[0], CHART_SIZE[1] + TITLE_HEIGHT];

/** Budgets differ a hundredfold between algorithms, so x is the percentage of each run. */
function curveOf({ curve }) {
  const known = curve.flatMap((reward, part) => (reward === null ? [] : part));
  return {
    x: known.map((part) => (100 * (part + 0.5)) / curve.length),
    y: known.map((part) => curve[part]),
  };
}

function drawCell([env, standings], index, algorithms) {
  // Where the two zoos' budgets differ, the newer one's.
  const series = [...group(standings, ({ algorithm }) => algorithm)].map(([label, rows]) => ({
    label,
    colour: colourOf(algorithms.indexOf(label)),
    curves: greatest(rows, ({ published }) => published.zoo).ours.map(curveOf),
  }));
  const left = (index % COLUMNS) * CELL_WIDTH;
  const top = LEGEND_HEIGHT + Math.floor(index / COLUMNS) * CELL_HEIGHT;
  return `<text class="title" x="${left + CELL_WIDTH / 2}" y="${top + 22}">${env}</text>
<svg x="${left}" y="${top + TITLE_HEIGHT}" width="${CHART_SIZE[0]}" height="${CHART_SIZE[1]}">
${drawChart("Episode reward", series, "% of the run")}
</svg>`;
}

function drawLegend(algorithm, index) {
  const left = 58 + index * LEGEND_STEP;
  return `<rect x="${left}" y="18" width="24" height="5" fill="${colourOf(index)}"/>
<text class="title" x="${left + 30}" y="26" text-anchor="start">${algorithm}</text>`;
}

export function drawCurves(standings) {
  const algorithms = [...new Set(standings.map(({ algorithm }) => algorithm))].sort();
  const measured = standings.filter(({ ours }) => ours.length > 0);
  const cells = [...group(measured, ({ env }) => env)];
  const height = LEGEND_HEIGHT + Math.ceil(cells.length / COLUMNS) * CELL_HEIGHT;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${COLUMNS * CELL_WIDTH} ${height}" font-family="sans-serif">
<style>${CHART_STYLE}
text { font-size: 14px; }
.title { font-size: 17px; opacity: 1; }
.run, circle { display: none; }</style>
<rect width="100%" height="100%" fill="white"/>
${algorithms.map(drawLegend).join("\n")}
${cells.map((cell, index) => drawCell(cell, index, algorithms)).join("\n")}
</svg>
`;
}
