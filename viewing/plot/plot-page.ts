import { LogError, inspect } from "../../core/index.js";
import { nearestName } from "../../core/options/index.js";
import { writeOutput } from "../../host/files/cannot-write.js";
import { escapeHtml, htmlPage, printable } from "../html.js";
import { CHART_STYLE, colourOf, drawChart, htmlFigure, swatch, type Figure } from "./chart.js";
import { thin } from "./curve-statistics.js";
import { groupRuns, nameOf, whyNotAveraged, type Grouping, type RunGroup } from "./group-runs.js";
import { drawPicture } from "./picture.js";
import { readRuns, type Run } from "./read-runs.js";

export interface PlotOptions {
  title: string;
  group: Grouping;
  /** The keys to draw. By default, all but the plain counters. */
  keys?: readonly string[];
}

const FIRST_KEYS = ["rollout/ep_rew_mean", "eval/mean_reward"];
const COUNTERS = ["time/episodes", "time/iterations", "time/time_elapsed", "train/n_updates"];

const STYLE = `
ul { margin: 0; padding: 0; list-style: none; }
li { margin: 0.2rem 0; overflow-wrap: anywhere; }
small, p { opacity: 0.7; }
main { display: grid; gap: 1.5rem; margin-top: 1.5rem; }
main { grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); }
figure { margin: 0; }
figcaption { font-weight: 600; overflow-wrap: anywhere; }${CHART_STYLE}`;

/** Draws the runs in `paths` to an HTML or SVG file, and gives their number. `tell` hears of any left out. */
export async function plotRuns(
  paths: string[],
  file: string,
  options: PlotOptions,
  tell: (line: string) => void,
): Promise<number> {
  const note = (line: string): void => tell(printable(line));
  const runs = await readRuns(paths, note);
  if (options.group === "seeds") whyNotAveraged(runs).forEach(note);
  const text = (/\.svg$/i.test(file) ? plotPicture : plotPage)(runs, options);
  await writeOutput(file, () => text);
  return runs.length;
}

/** One page of learning curves. It runs no script and loads nothing. */
export function plotPage(runs: Run[], { title, group, keys }: PlotOptions): string {
  const groups = groupRuns(runs, group);
  const note = groups.some((one) => one.runs.length > 1)
    ? `<p>A thick line is the mean of its runs, the band one standard deviation, a thin line one run.</p>`
    : "";
  const figures = chooseKeys(runs, keys).map((key) => htmlFigure(drawFigure(key, groups)));
  const body = `<ul>${groups.map(drawLegend).join("\n")}</ul>${note}<main>${figures.join("\n")}</main>`;
  return htmlPage({ title, policy: "script-src 'none'", style: STYLE, body });
}

/** The same charts as one SVG file, for a README or a paper. */
export function plotPicture(runs: Run[], { group, keys }: PlotOptions): string {
  const groups = groupRuns(runs, group);
  return drawPicture(
    groups.map(({ label, runs }) => (runs.length > 1 ? `${label}, ${runs.length} runs` : label)),
    chooseKeys(runs, keys).map((key) => drawFigure(key, groups)),
  );
}

function chooseKeys(runs: Run[], wanted: readonly string[] | undefined): readonly string[] {
  const logged = [...new Set(runs.flatMap((run) => [...run.curves.keys()]))];
  if (logged.length === 0) {
    throw new LogError(
      `${runs[0].path} holds no numbers yet. Plot it once training has logged some.`,
    );
  }
  const missing = wanted?.find((key) => !logged.includes(key));
  if (missing !== undefined) {
    throw new LogError(
      `No run logged ${inspect(missing)}. Did you mean ${inspect(nearestName(missing, logged))}?`,
    );
  }
  const shown = logged.filter((key) => !COUNTERS.includes(key)).sort();
  return wanted ?? [...new Set([...FIRST_KEYS.filter((key) => shown.includes(key)), ...shown])];
}

function drawLegend({ label, runs }: RunGroup, index: number): string {
  const names = runs.map(nameOf).join(", ");
  const details = runs.length > 1 ? `${runs.length} runs: ${names}` : names === label ? "" : names;
  return `<li>${swatch(index)}${escapeHtml(label)} <small>${escapeHtml(details)}</small></li>`;
}

function drawFigure(key: string, groups: RunGroup[]): Figure {
  const series = groups
    .map(({ label, runs }, index) => {
      const curves = runs.flatMap((run) => run.curves.get(key) ?? []).map(thin);
      return { label, colour: colourOf(index), curves };
    })
    .filter(({ curves }) => curves.length > 0);
  return { title: key, chart: drawChart(key, series) };
}
