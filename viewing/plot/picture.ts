import { escapeHtml } from "../html.js";
import { CHART_SIZE, CHART_STYLE, colourOf, type Figure } from "./chart.js";

const COLUMNS = 3;
const [TITLE_HEIGHT, LEGEND_LINE] = [30, 20];
const [CELL_WIDTH, CELL_HEIGHT] = [CHART_SIZE[0], CHART_SIZE[1] + TITLE_HEIGHT];

/** One SVG file: a line of the legend for each label, in `colourOf`'s order, over a grid of charts. */
export function drawPicture(labels: readonly string[], figures: readonly Figure[]): string {
  const legendHeight = (labels.length + 0.5) * LEGEND_LINE;
  const width = Math.min(figures.length, COLUMNS) * CELL_WIDTH;
  const height = legendHeight + Math.ceil(figures.length / COLUMNS) * CELL_HEIGHT;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif">`,
    `<style>${CHART_STYLE}\n.title { font-size: 14px; opacity: 1; }</style>`,
    `<rect width="100%" height="100%" fill="white"/>`,
    ...labels.map(drawLabel),
    ...figures.map((figure, index) => drawCell(figure, index, legendHeight)),
    `</svg>\n`,
  ].join("\n");
}

function drawLabel(label: string, index: number): string {
  const y = (index + 1) * LEGEND_LINE;
  return (
    `<rect x="28" y="${y - 7}" width="24" height="5" fill="${colourOf(index)}"/>` +
    `<text class="title" x="58" y="${y}" text-anchor="start">${escapeHtml(label)}</text>`
  );
}

function drawCell({ title, chart }: Figure, index: number, legendHeight: number): string {
  const left = (index % COLUMNS) * CELL_WIDTH;
  const top = legendHeight + Math.floor(index / COLUMNS) * CELL_HEIGHT + TITLE_HEIGHT;
  return (
    `<text class="title" x="${left + CELL_WIDTH / 2}" y="${top - 6}">${escapeHtml(title)}</text>` +
    `<svg x="${left}" y="${top}" width="${CHART_SIZE[0]}" height="${CHART_SIZE[1]}">${chart}</svg>`
  );
}
