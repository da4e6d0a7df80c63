// The learning curves of docs/scores.md: one picture, with a chart for each env.
import { greatest, group } from "d3-array";
import { drawPicture } from "#build/viewing/plot/picture.js";

/** Budgets differ a hundredfold between algorithms, so x is the percentage of each run. */
function curveOf({ curve }) {
  const known = curve.flatMap((reward, part) => (reward === null ? [] : part));
  return {
    x: known.map((part) => (100 * (part + 0.5)) / curve.length),
    y: known.map((part) => curve[part]),
  };
}

export function drawCurves(standings) {
  const measured = standings.filter(({ ours }) => ours.length > 0);
  const algorithms = [...new Set(measured.map(({ algorithm }) => algorithm))].sort();
  const seriesOf = ([label, rows]) => ({
    label,
    colour: algorithms.indexOf(label),
    // Where the two zoos' budgets differ, the newer one's.
    curves: greatest(rows, ({ published }) => published.zoo).ours.map(curveOf),
  });
  const byEnv = group(
    measured,
    ({ env }) => env,
    ({ algorithm }) => algorithm,
  );
  const figures = [...byEnv].map(([title, byAlgorithm]) => ({
    title,
    series: [...byAlgorithm].map(seriesOf),
  }));
  return drawPicture(algorithms, figures, "% of the run");
}
