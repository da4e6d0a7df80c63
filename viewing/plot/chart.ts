import { extent, max, nice, ticks } from "d3-array";
import { escapeHtml } from "../html.js";
import { combine, type SpreadCurve } from "./curve-statistics.js";
import type { Curve } from "./read-runs.js";

/** The curves of one group of runs. */
export interface Series {
  label: string;
  colour: string;
  curves: Curve[];
}

/** An SVG chart and its heading. */
export interface Figure {
  title: string;
  chart: string;
}

interface Axes {
  name: string;
  size: readonly [width: number, height: number];
  across: { unit: string; from: number; to: number; ticks: [value: number, label: string][] };
  /** What the vertical axis must reach. */
  values: readonly number[];
}

type Scale = (value: number) => string;

export const CHART_SIZE = [480, 280] as const;
/** A curve with no more points than this shows each as a dot. */
const FEW_POINTS = 30;

/** Okabe and Ito's colours, which readers with colour blindness can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"];

/** For the page or picture that holds charts. */
export const CHART_STYLE = `
text { fill: currentColor; opacity: 0.7; font-size: 12px; }
text:not([text-anchor]) { text-anchor: middle; }
.grid { stroke: currentColor; opacity: 0.12; }
polyline { fill: none; stroke: currentColor; stroke-linejoin: round; }
.mean { stroke-width: 2; }
.run { stroke-width: 0.7; opacity: 0.4; }
.band, circle { fill: currentColor; }
.band { opacity: 0.15; }
i { display: inline-block; width: 1.4em; height: 0.3em; margin: 0 0.5em 0.25em 0; }`;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 5 });

function formatNumber(value: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e15)) return (+value.toPrecision(4)).toExponential();
  return size < 1e4 ? `${+value.toPrecision(5)}` : compact.format(value);
}

/** Past the palette, hues a golden angle apart. */
export function colourOf(index: number): string {
  return COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 55% 50%)`;
}

/** A sample of `colourOf(index)`, for a legend in HTML. */
export function swatch(index: number): string {
  return `<i style="background: ${colourOf(index)}"></i>`;
}

export function htmlFigure({ title, chart }: Figure): string {
  return `<figure><figcaption>${escapeHtml(title)}</figcaption>${chart}</figure>`;
}

/** An SVG chart: for each series its mean, a band of one standard deviation, and each run faintly. */
export function drawChart(key: string, series: readonly Series[], unit = "timesteps"): string {
  const means = series.map(({ curves }) => combine(curves));
  const values = [
    ...series.flatMap(({ curves }) => curves.flatMap((curve) => curve.y)),
    ...means.flatMap((curve) => [...edge(curve, -1), ...edge(curve, 1)]),
  ];
  const end = max(means, (curve) => curve.x.at(-1)) || 1;
  const marks = ticks(0, end, 5).map((tick): [number, string] => [tick, formatNumber(tick)]);
  const across = { unit, from: 0, to: end, ticks: marks };
  return drawAxes({ name: `${key} by ${unit}`, size: CHART_SIZE, across, values }, (x, y) =>
    series.map((one, i) => drawSeries(one, means[i], x, y)),
  );
}

/** An SVG chart's grid and labels, around what `draw` makes with its scales. */
export function drawAxes(
  { name, size: [width, height], across, values }: Axes,
  draw: (x: Scale, y: Scale) => string[],
): string {
  const [left, right, top, bottom] = [58, width - 18, 10, height - 38];
  const [least, most] = extent(values) as [number, number];
  const margin = least === most ? Math.abs(least) / 10 || 1 : 0;
  const [low, high] = nice(least - margin, most + margin, 5);
  const { from, to } = across;
  const x: Scale = (value) => (left + ((value - from) / (to - from)) * (right - left)).toFixed(1);
  const y: Scale = (value) => (bottom - ((value - low) / (high - low)) * (bottom - top)).toFixed(1);

  return [
    `<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="${escapeHtml(name)}">`,
    ...ticks(low, high, 5).map(
      (tick) =>
        `<path class="grid" d="M${left} ${y(tick)}H${right}"/>` +
        `<text x="${left - 6}" y="${y(tick)}" dy="4" text-anchor="end">${formatNumber(tick)}</text>`,
    ),
    ...across.ticks.map(
      ([tick, label]) =>
        `<path class="grid" d="M${x(tick)} ${top}V${bottom}"/>` +
        `<text x="${x(tick)}" y="${bottom + 16}">${label}</text>`,
    ),
    `<text x="${(left + right) / 2}" y="${height - 4}">${across.unit}</text>`,
    ...draw(x, y),
    `</svg>`,
  ].join("\n");
}

function drawSeries(
  { label, colour, curves }: Series,
  mean: SpreadCurve,
  x: Scale,
  y: Scale,
): string {
  const points = (xs: number[], ys: number[]): string[] => xs.map((t, i) => `${x(t)},${y(ys[i])}`);
  const line = (kind: string, curve: Curve): string =>
    `<polyline class="${kind}" points="${points(curve.x, curve.y).join(" ")}"/>`;
  const band = [...points(mean.x, edge(mean, 1)), ...points(mean.x, edge(mean, -1)).reverse()];
  const dots = mean.x.length > FEW_POINTS ? [] : mean.x;
  return [
    `<g color="${colour}"><title>${escapeHtml(label)}: ends at ${formatNumber(mean.y.at(-1)!)}</title>`,
    ...(curves.length > 1
      ? [
          `<polygon class="band" points="${band.join(" ")}"/>`,
          ...curves.map((run) => line("run", run)),
        ]
      : []),
    line("mean", mean),
    ...dots.map((timestep, i) => `<circle cx="${x(timestep)}" cy="${y(mean.y[i])}" r="2.5"/>`),
    `</g>`,
  ].join("\n");
}

function edge({ y, spread }: SpreadCurve, side: 1 | -1): number[] {
  return y.map((value, i) => value + side * spread[i]);
}
