import type { Chart, Report, Span } from "../report.js";
import { ChartView } from "./chart-view.js";
import { element, filler, swatch } from "./dom.js";

/** A page's charts, under their legend and their controls. */
export class Charts {
  readonly element = element("section", { hidden: true });
  /** Where the charts of each unit are zoomed to. */
  readonly spans = new Map<Chart["unit"], Span | undefined>();
  readonly #views = new Map<string, ChartView>();
  readonly #hidden = new Set<string>();
  readonly #grid = element("div", { className: "charts" });
  readonly #slider = element("input", { type: "range", max: "25", value: "0" });
  readonly #smoothing = element("label", {}, "Smoothing ", this.#slider);
  readonly #fillLegend: (legend: Report["legend"]) => void;
  readonly #onZoom: () => void;
  #charts: Chart[] = [];

  constructor(onZoom: () => void) {
    this.#onZoom = onZoom;
    const legend = element("div", { className: "legend" });
    this.#fillLegend = filler(legend, (entries = []) =>
      entries.map((one, i) => this.#entry(one, i)),
    );
    const buttons = [
      element("button", { onclick: () => this.#zoomIn() }, "Zoom in"),
      element("button", { onclick: () => this.#showAll() }, "Show all"),
    ];
    const controls = element("div", { className: "controls" }, ...buttons, this.#smoothing);
    this.element.append(legend, controls, this.#grid);
    this.#slider.oninput = () => this.#draw();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#draw();
  }

  show({ charts = [], legend }: Report): void {
    this.element.hidden = charts.length === 0;
    this.#smoothing.hidden = !charts.some(({ unit }) => unit === "timesteps");
    this.#fillLegend(legend);
    const titles = (some: Chart[]): string => JSON.stringify(some.map(({ title }) => title));
    if (titles(charts) !== titles(this.#charts)) {
      const views = charts.map(
        (chart) =>
          this.#views.get(chart.title) ??
          new ChartView(chart, (span) => this.#zoom(chart.unit, span)),
      );
      charts.forEach(({ title }, i) => this.#views.set(title, views[i]));
      this.#grid.replaceChildren(...views.map((view) => view.element));
    }
    this.#charts = charts;
    this.#draw();
  }

  #draw(): void {
    const view = { smoothing: Number(this.#slider.value), hidden: this.#hidden };
    for (const chart of this.#charts) {
      this.#views.get(chart.title)!.show(chart, { ...view, span: this.spans.get(chart.unit) });
    }
  }

  #zoom(unit: Chart["unit"], span?: Span): void {
    this.spans.set(unit, span);
    this.#draw();
    this.#onZoom();
  }

  /** For fingers and keys, which cannot drag: halves the span around the first chart's last point of interest. */
  #zoomIn(): void {
    const [{ title, unit, x }] = this.#charts;
    const [from, to] = this.spans.get(unit) ?? [x[0], x.at(-1)!];
    const focus = Math.max(from, Math.min(this.#views.get(title)!.focus ?? to, to));
    if (to > from) this.#zoom(unit, [(from + focus) / 2, (to + focus) / 2]);
  }

  #showAll(): void {
    this.spans.clear();
    this.#zoom("timesteps");
  }

  #entry({ label, details }: { label: string; details: string }, colour: number): HTMLElement {
    const box = element("input", { type: "checkbox", checked: !this.#hidden.has(label) });
    box.onchange = () => {
      this.#hidden[box.checked ? "delete" : "add"](label);
      this.#draw();
    };
    return element(
      "label",
      {},
      box,
      " ",
      swatch(colour),
      `${label} `,
      element("small", {}, details),
    );
  }
}
