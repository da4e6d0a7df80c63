import { LogError } from "../../core/index.js";
import { writeOutput } from "../../host/files/cannot-write.js";
import { htmlPage, printable } from "../html.js";
import { chooseKeys, curveCharts, seriesOf } from "./curve-charts.js";
import { groupRuns, whyNotAveraged, type Grouping } from "./group-runs.js";
import { drawPicture } from "./picture.js";
import { readRuns, type Run } from "./read-runs.js";

export interface PlotOptions {
  title: string;
  group: Grouping;
  /** The keys to draw. By default, all but the plain counters. */
  keys?: readonly string[];
}

/** Draws the runs in `paths` to an HTML or SVG file, and gives their number. `tell` hears of any left out. */
export async function plotRuns(
  paths: string[],
  file: string,
  options: PlotOptions,
  tell: (line: string) => void,
): Promise<number> {
  const note = (line: string): void => tell(printable(line));
  const runs = await readRuns(paths, note);
  if (runs.every(({ curves }) => curves.size === 0)) {
    throw new LogError(
      `${runs[0].path} holds no numbers yet. Plot it once training has logged some.`,
    );
  }
  if (options.group === "seeds") whyNotAveraged(runs).forEach(note);
  const text = (/\.svg$/i.test(file) ? plotPicture : plotPage)(runs, options);
  await writeOutput(file, () => text);
  return runs.length;
}

/** One page of learning curves, which loads nothing. */
export function plotPage(runs: Run[], { title, group, keys }: PlotOptions): string {
  return htmlPage({ title, ...curveCharts(groupRuns(runs, group), chooseKeys(runs, keys)) });
}

/** The same charts as one SVG file, for a README or a paper. */
export function plotPicture(runs: Run[], { group, keys }: PlotOptions): string {
  const groups = groupRuns(runs, group);
  return drawPicture(
    groups.map(({ label, runs }) => (runs.length > 1 ? `${label}, ${runs.length} runs` : label)),
    chooseKeys(runs, keys).map((title) => ({ title, series: seriesOf(title, groups) })),
  );
}
