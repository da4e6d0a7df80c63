// How a row's runs compare with its published score.
import { median } from "d3-array";
import { runsOf } from "./results.js";

const TOLERANCE = 0.1;

/**
 * What the results say of a row, from its longest training that has runs. `verdict` is one of
 * "reached", "as SB3", "short", "cut short" (of a lesser budget, and under the score) and "not run".
 */
export function standingOf(row, results) {
  const hasRuns = ({ settings }) => runsOf(results, "steady-rl", settings).length > 0;
  const { settings } = row.trainings.find(hasRuns) ?? row.trainings.at(-1);
  const [ours, sb3] = ["steady-rl", "sb3"].map((library) => runsOf(results, library, settings));
  return { ...row, settings, ours, sb3, verdict: verdictOf(row, settings, ours, sb3) };
}

export const medianOf = (runs, actions) => median(runs, (run) => run[actions]);

function verdictOf({ published, actions }, settings, ours, sb3) {
  if (ours.length === 0) return "not run";
  const score = medianOf(ours, actions);
  if (score >= published.mean - TOLERANCE * Math.abs(published.mean)) return "reached";
  const sameSeeds = ours.flatMap(({ seed }) => sb3.find((run) => run.seed === seed) ?? []);
  if (sameSeeds.length === ours.length && score >= medianOf(sameSeeds, actions)) return "as SB3";
  return settings.timesteps < published.budget ? "cut short" : "short";
}
