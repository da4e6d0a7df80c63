// What a page shows, as plain data. Node writes it, and the script in page/ draws it.

export interface Report {
  title: string;
  notes?: Note[];
  /** What the colours of the charts stand for. */
  legend?: { label: string; details: string }[];
  charts?: Chart[];
  tables?: Table[];
  /** Whether the tables are the result, and the charts only explain it. */
  tablesFirst?: boolean;
  /** Frames that come by themselves, or the names of the models that can be asked to play. */
  player?: true | string[];
}

export interface Note {
  heading?: string;
  text: string;
  isWarning?: boolean;
}

export interface Chart {
  title: string;
  /** What `x` counts. Charts with the same unit zoom together. Times are in milliseconds since 1970. */
  unit: "timesteps" | "trial" | "time";
  x: number[];
  lines: Line[];
}

export interface Line {
  label: string;
  /** See `colourOf`. It is also the line's place in the legend. */
  colour: number;
  y: (number | null)[];
  /** Half the height of a band around it. */
  spread?: (number | null)[];
  /** With "steps", each value holds from the point before it. */
  style?: "steps" | "dots";
}

export interface Table {
  title: string;
  /** The headings first. */
  rows: string[][];
}

/** Where a chart is zoomed to. */
export type Span = readonly [from: number, to: number];

/** A curve with no more points than this shows each as a dot. */
export const FEW_POINTS = 30;

/** Okabe and Ito's colours, which readers with colour blindness can tell apart. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"];

/** Past the palette, hues a golden angle apart. */
export function colourOf(index: number): string {
  return COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 55% 50%)`;
}

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 9, useGrouping: false });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 9 });

/** The labels of one axis, all in the style that suits the largest. */
export function tickLabels(ticks: readonly number[]): string[] {
  const size = Math.max(...ticks.map(Math.abs));
  return ticks.map((tick) => {
    if (tick === 0) return "0";
    if (size < 1e-3 || size >= 1e15) return (+tick.toPrecision(6)).toExponential();
    return (size < 1e4 ? plain : compact).format(tick);
  });
}

/** To five digits, or for a large number, all before the point. */
export function formatNumber(value: number): string {
  const size = Math.abs(value);
  return size >= 1e4 && size < 1e15
    ? Math.round(value).toLocaleString("en")
    : tickLabels([+value.toPrecision(5)])[0];
}
