import { extent, max, nice, ticks } from "d3-array";
import { escapeHtml } from "../html.js";
import { FEW_POINTS, colourOf, tickLabels } from "../report.js";
import type { Series } from "./curve-charts.js";
import { combine, type SpreadCurve } from "./curve-statistics.js";
import type { Curve } from "./read-curves.js";

type Scale = (value: number) => string;

const COLUMNS = 3;
const [WIDTH, HEIGHT] = [480, 310];
/** The edges of a chart's grid within its cell. */
const [LEFT, RIGHT, TOP, BOTTOM] = [58, WIDTH - 18, 40, HEIGHT - 38];
const LEGEND_LINE = 20;
/** An SVG cannot wrap its text, so the legend is wrapped for letters this wide, which few are. */
const LETTER_WIDTH = 9;

const STYLE = `
text { font-size: 12px; opacity: 0.7; }
text:not([text-anchor]) { text-anchor: middle; }
.title { font-size: 14px; opacity: 1; }
.grid { stroke: black; opacity: 0.12; }
polyline { fill: none; stroke: currentColor; stroke-linejoin: round; }
.mean { stroke-width: 2; }
.run { stroke-width: 0.7; opacity: 0.4; }
.band, circle { fill: currentColor; }
.band { opacity: 0.15; }`;

/** One SVG file: a legend of `labels`, in `colourOf`'s order, over a grid of charts. */
export function drawPicture(
  labels: readonly string[],
  charts: readonly { title: string; series: Series[] }[],
  unit = "timesteps",
): string {
  const width = Math.min(charts.length, COLUMNS) * WIDTH;
  const legend = labels.flatMap((label, colour) =>
    wrap(label, Math.floor((width - LEFT) / LETTER_WIDTH)).map((text, i) => ({ text, colour, i })),
  );
  const top = (legend.length + 0.5) * LEGEND_LINE;
  const height = top + Math.ceil(charts.length / COLUMNS) * HEIGHT;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" font-family="sans-serif">`,
    `<style>${STYLE}</style><rect width="100%" height="100%" fill="white"/>`,
    ...legend.map(({ text, colour, i }, line) => {
      const y = (line + 1) * LEGEND_LINE;
      const swatch = `<rect x="28" y="${y - 7}" width="24" height="5" fill="${colourOf(colour)}"/>`;
      return `${i === 0 ? swatch : ""}<text class="title" x="${LEFT}" y="${y}" text-anchor="start">${escapeHtml(text)}</text>`;
    }),
    ...charts.flatMap(({ title, series }, i) => [
      `<g transform="translate(${(i % COLUMNS) * WIDTH} ${top + Math.floor(i / COLUMNS) * HEIGHT})">`,
      `<text class="title" x="${WIDTH / 2}" y="${TOP - 16}">${escapeHtml(title)}</text>`,
      ...drawChart(series, unit),
      `</g>`,
    ]),
    `</svg>\n`,
  ].join("\n");
}

/** Breaks at spaces, and within a word only if it is longer than a line. */
function wrap(text: string, letters: number): string[] {
  return text.match(new RegExp(`.{1,${letters}}(?:\\s|$)|.{${letters}}`, "gsu")) ?? [""];
}

/** For each series its mean, a band of one standard deviation, and each run faintly. */
function drawChart(series: readonly Series[], unit: string): string[] {
  const means = series.map(({ curves }) => combine(curves));
  const [least, most] = extent([
    ...series.flatMap(({ curves }) => curves.flatMap((curve) => curve.y)),
    ...means.flatMap((curve) => [...edge(curve, -1), ...edge(curve, 1)]),
  ]) as [number, number];
  const margin = least === most ? Math.abs(least) / 10 || 1 : 0;
  const [low, high] = nice(least - margin, most + margin, 5);
  const end = max(means, (curve) => curve.x.at(-1)) || 1;
  const x: Scale = (value) => (LEFT + (value / end) * (RIGHT - LEFT)).toFixed(1);
  const y: Scale = (value) => (BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP)).toFixed(1);
  const [across, up] = [ticks(0, end, 5), ticks(low, high, 5)];
  return [
    ...tickLabels(up).map(
      (label, i) =>
        `<path class="grid" d="M${LEFT} ${y(up[i])}H${RIGHT}"/>` +
        `<text x="${LEFT - 6}" y="${y(up[i])}" dy="4" text-anchor="end">${label}</text>`,
    ),
    ...tickLabels(across).map(
      (label, i) =>
        `<path class="grid" d="M${x(across[i])} ${TOP}V${BOTTOM}"/>` +
        `<text x="${x(across[i])}" y="${BOTTOM + 16}">${label}</text>`,
    ),
    `<text x="${(LEFT + RIGHT) / 2}" y="${HEIGHT - 4}">${unit}</text>`,
    ...series.flatMap((one, i) => drawSeries(one, means[i], x, y)),
  ];
}

function drawSeries(
  { label, colour, curves }: Series,
  mean: SpreadCurve,
  x: Scale,
  y: Scale,
): string[] {
  const points = (xs: number[], ys: number[]): string[] => xs.map((t, i) => `${x(t)},${y(ys[i])}`);
  const line = (kind: string, curve: Curve): string =>
    `<polyline class="${kind}" points="${points(curve.x, curve.y).join(" ")}"/>`;
  const band = [...points(mean.x, edge(mean, 1)), ...points(mean.x, edge(mean, -1)).reverse()];
  const dots = mean.x.length > FEW_POINTS ? [] : mean.x;
  return [
    `<g color="${colourOf(colour)}"><title>${escapeHtml(label)}</title>`,
    ...(curves.length > 1
      ? [
          `<polygon class="band" points="${band.join(" ")}"/>`,
          ...curves.map((run) => line("run", run)),
        ]
      : []),
    line("mean", mean),
    ...dots.map((timestep, i) => `<circle cx="${x(timestep)}" cy="${y(mean.y[i])}" r="2.5"/>`),
    `</g>`,
  ];
}

function edge({ y, spread }: SpreadCurve, side: 1 | -1): number[] {
  return y.map((value, i) => value + side * spread[i]);
}
