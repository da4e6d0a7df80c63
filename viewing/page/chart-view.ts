import uPlot from "uplot";
import { FEW_POINTS, colourOf, formatNumber, tickLabels } from "../report.js";
import type { Chart, Line, Span } from "../report.js";
import { element, swatch } from "./dom.js";

type Values = readonly (number | null)[];

/** How the reader has chosen to see the charts of one unit. */
export interface View {
  span: Span | undefined;
  /** How many neighbours on each side a point is averaged with. */
  smoothing: number;
  /** The labels of the lines that are switched off. */
  hidden: ReadonlySet<string>;
}

const LINES_IN_READOUT = 6;
const DAY = 86_400_000;
const AXIS: uPlot.Axis = {
  font: "12px system-ui, sans-serif",
  stroke: () => getComputedStyle(document.body).color,
  grid: { stroke: "#8883", width: 1 },
  ticks: { show: false },
};

/** One chart, with the values at the pointer. Dragging zooms in, and a double click zooms out. */
export class ChartView {
  readonly element: HTMLElement;
  /** Where the pointer last was. */
  focus: number | undefined;
  readonly #readout = element("output", { hidden: true });
  readonly #zoom: (span?: Span) => void;
  #plot: uPlot | undefined;
  #chart: Chart;
  #span: Span | undefined;

  constructor(chart: Chart, zoom: (span?: Span) => void) {
    const caption = element("figcaption", {}, chart.title);
    this.element = element("figure", { className: chart.unit }, caption, this.#readout);
    this.#chart = chart;
    this.#zoom = zoom;
    new ResizeObserver(() => this.#plot?.setSize(this.#size())).observe(caption);
  }

  show(chart: Chart, { span, smoothing, hidden }: View): void {
    const lines = chart.lines
      .filter(({ label }) => !hidden.has(label))
      .map((line) => {
        const reach = chart.unit === "timesteps" ? smoothing : 0;
        return {
          ...line,
          y: smooth(line.y, reach),
          spread: line.spread && smooth(line.spread, reach),
        };
      });
    const kinds = (some: Line[]): string =>
      String(some.map((line) => [line.colour, !line.spread, hasDots(line, some)]));
    if (!this.#plot || kinds(lines) !== kinds(this.#chart.lines)) {
      this.#plot?.destroy();
      this.#plot = undefined;
    }
    [this.#chart, this.#span] = [{ ...chart, lines }, span];
    const edges = lines.flatMap(({ y, spread }) =>
      (spread ? [1, -1] : []).map((side) =>
        y.map((v, i) => (v === null ? v : v + side * spread![i]!)),
      ),
    );
    const data = [chart.x, ...lines.map(({ y }) => y), ...edges] as uPlot.AlignedData;
    if (this.#plot) this.#plot.setData(data);
    else this.#plot = new uPlot(this.#options(), data, this.element);
  }

  #size(): { width: number; height: number } {
    const width = this.element.clientWidth;
    return { width, height: width > 700 ? 280 : 220 };
  }

  #options(): uPlot.Options {
    const { lines, unit } = this.#chart;
    const banded = lines.filter(({ spread }) => spread);
    const edge = (): uPlot.Series => ({ width: 0, points: { show: false } });
    const across: uPlot.Axis =
      unit === "time"
        ? {
            space: 100,
            values: (_plot, ticks, _axis, _space, step) => ticks.map((t) => timeLabel(t, step)),
          }
        : {
            space: 70,
            values: (_plot, ticks) => tickLabels(ticks),
            label: unit,
            labelSize: 16,
            labelFont: AXIS.font,
            incrs: WHOLE_STEPS,
          };
    return {
      ...this.#size(),
      ms: 1,
      tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
      legend: { show: false },
      padding: [8, 24, 0, 0],
      scales: { x: { time: unit === "time", range: () => this.#range() } },
      axes: [
        { ...AXIS, ...across, size: 24 },
        { ...AXIS, values: (_plot, ticks) => tickLabels(ticks), size: 58 },
      ],
      series: [{}, ...lines.map(seriesOf), ...banded.flatMap(() => [edge(), edge()])],
      bands: banded.map(({ colour }, i) => ({
        series: [1 + lines.length + 2 * i, 2 + lines.length + 2 * i],
        fill: `color-mix(in srgb, ${colourOf(colour)} 18%, transparent)`,
      })),
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 8 },
        bind: { dblclick: () => () => (this.#zoom(), null) },
      },
      hooks: {
        setCursor: [(plot) => this.#readOut(plot)],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            if (width > 0) this.#zoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          },
        ],
      },
    };
  }

  #range(): [number, number] {
    const { x, unit } = this.#chart;
    return [...(this.#span ?? [unit === "time" ? x[0] : 0, x.at(-1) || 1])];
  }

  /** Of many lines, it names those that are nearest to the pointer. */
  #readOut(plot: uPlot): void {
    const { x, lines, unit } = this.#chart;
    const { idx: at, left = -1, top = 0 } = plot.cursor;
    this.#readout.hidden = typeof at !== "number" || left < 0;
    if (typeof at !== "number" || left < 0) return;
    this.focus = x[at];
    const distance = ({ y }: Line): number => Math.abs(y[at]! - plot.posToVal(top, "y"));
    const rows = lines
      .filter(({ y }) => y[at] !== null)
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, LINES_IN_READOUT)
      .sort((a, b) => b.y[at]! - a.y[at]!)
      .map(({ label, colour, y, spread }) => {
        const value = formatNumber(y[at]!) + (spread?.[at] ? ` ± ${formatNumber(spread[at])}` : "");
        return element("div", {}, swatch(colour), element("b", {}, value), ` ${label}`);
      });
    const place =
      unit === "time" ? timeLabel(x[at], x[at] % DAY ? 0 : DAY) : `${unit}: ${formatNumber(x[at])}`;
    this.#readout.replaceChildren(element("div", {}, place), ...rows);
    const isLeft = left > plot.over.clientWidth / 2;
    Object.assign(this.#readout.style, { left: isLeft ? "64px" : "", right: isLeft ? "" : "0" });
  }
}

/** 1, 2, 5, 10, …: there are no half timesteps. */
const WHOLE_STEPS = Array.from(
  { length: 48 },
  (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3),
);

function seriesOf(line: Line, _index: number, lines: Line[]): uPlot.Series {
  const { colour, style } = line;
  const stroke = colourOf(colour);
  const points = { show: hasDots(line, lines), size: 5, fill: stroke };
  const paths = style && (style === "dots" ? () => null : uPlot.paths.stepped!({ align: -1 }));
  return { stroke, width: 1.75, points, ...(paths && { paths }) };
}

/** Beside other lines, a line has points at their timesteps too, and dots would pass those off as logged. */
function hasDots({ style, y }: Line, lines: Line[]): boolean {
  const count = y.filter((value) => value !== null).length;
  return style === "dots" || count <= (lines.length > 1 ? 1 : FEW_POINTS);
}

/** A centred mean, which narrows towards the ends so that it neither lags nor moves them. */
function smooth(y: Values, reach: number): (number | null)[] {
  const [first, last] = [y.findIndex((v) => v !== null), y.findLastIndex((v) => v !== null)];
  return y.map((value, i) => {
    const side = Math.min(reach, i - first, last - i);
    if (value === null || side <= 0) return value;
    return y.slice(i - side, i + side + 1).reduce<number>((sum, v) => sum + v!, 0) / (2 * side + 1);
  });
}

/** In UTC, to the precision that steps of this length need. */
function timeLabel(time: number, step: number): string {
  const text = new Date(time).toISOString().replace("T", " ");
  if (step === 0) return text.slice(0, 19);
  if (step < DAY) return text.slice(...(step < 60_000 ? [11, 19] : [5, 16]));
  return text.slice(0, step >= 360 * DAY ? 4 : step >= 28 * DAY ? 7 : 10);
}
