import type * as CliProgress from "cli-progress";
import { surviveClosedPipe } from "../host/platform.js";
import { process, requirePackage } from "../host/node.js";
import type { TrainingLog } from "./logging/training-log.js";
import type { Model } from "./model.js";

const REDRAW_MS = 100;
/** Into a file or a pipe, each drawing is a new line. */
const PIPED_REDRAW_MS = 10_000;

/**
 * Draws a model's progress on standard error until the returned function is called. It runs on a
 * timer, so it adds nothing to a step.
 */
export async function showProgress(
  model: Model,
  log: TrainingLog,
  endTimestep: number,
): Promise<() => void> {
  const { Format, Presets, SingleBar } = requirePackage("cli-progress") as typeof CliProgress;
  surviveClosedPipe(process.stderr);
  const hasEnd = Number.isFinite(endTimestep);
  const counts = hasEnd ? "{bar} {percentage}% | {value}/{total} steps" : "{value} steps";
  const bar = new SingleBar(
    {
      format: `${counts} | {rate}/s{reward}${hasEnd ? " | {eta_formatted} left" : ""}`,
      // Before any step it has "NULL" or "INF" for the seconds, and would print their letters.
      formatTime: (seconds, ...rest) =>
        Number.isFinite(Number(seconds)) ? Format.TimeFormat(seconds, ...rest) : "?",
      barsize: 16,
      etaBuffer: 100,
      forceRedraw: true,
      noTTYOutput: true,
      notTTYSchedule: PIPED_REDRAW_MS,
      // Leaves the terminal's settings alone, so that a killed run has nothing to restore.
      linewrap: true,
      gracefulExit: false,
    },
    Presets.shades_classic,
  );

  const start = { time: performance.now(), timestep: model.numTimesteps };
  const details = (): { rate: number; reward: string } => ({
    rate: Math.round(
      ((model.numTimesteps - start.timestep) * 1e3) / (performance.now() - start.time),
    ),
    reward: Number.isNaN(log.meanReward)
      ? ""
      : ` | reward ${Number(log.meanReward.toPrecision(4))}`,
  });
  const update = (): void => bar.update(model.numTimesteps, details());
  bar.start(hasEnd ? endTimestep : Number.MAX_SAFE_INTEGER, start.timestep, details());
  const timer = setInterval(update, REDRAW_MS);
  return () => {
    clearInterval(timer);
    update();
    bar.stop();
  };
}
