import type * as CliProgress from "cli-progress";
import { process, requirePackage } from "../host/node.js";
import { surviveClosedPipe } from "../host/platform.js";

/** What `onProgress` is given. */
export interface AutoProgress {
  seconds: number;
  /** Of all runs together. */
  timesteps: number;
  /** The recipe of the best model so far. */
  recipe: string | undefined;
  /** That model's mean reward. */
  bestReward: number | undefined;
}

const REDRAW_MS = 200;
/** Into a file or a pipe, each drawing is a new line. */
const PIPED_REDRAW_MS = 10_000;

/** Draws progress on standard error until the returned function is called. */
export function showProgress(
  now: () => AutoProgress,
  budget: { seconds: number; timesteps: number },
): () => void {
  const { Presets, SingleBar } = requirePackage("cli-progress") as typeof CliProgress;
  surviveClosedPipe(process.stderr);
  const hasEnd = Math.min(budget.seconds, budget.timesteps) < Infinity;
  const bar = new SingleBar(
    {
      format: `${hasEnd ? "{bar} {percentage}% | " : ""}{status}`,
      ...{ barsize: 16, forceRedraw: true, noTTYOutput: true, notTTYSchedule: PIPED_REDRAW_MS },
      // Leaves the terminal's settings alone, so that a killed run has nothing to restore.
      ...{ linewrap: true, gracefulExit: false },
    },
    Presets.shades_classic,
  );
  const update = (): void => {
    const { seconds, timesteps, recipe, bestReward } = now();
    const best =
      bestReward === undefined ? "" : ` | best ${Number(bestReward.toPrecision(4))} (${recipe})`;
    const share = Math.max(seconds / budget.seconds, timesteps / budget.timesteps);
    bar.update(Math.min(1, share), {
      status: `${Math.round(seconds)} s | ${timesteps} steps${best}`,
    });
  };
  bar.start(1, 0, { status: "checking the env" });
  const timer = setInterval(update, REDRAW_MS);
  return () => {
    clearInterval(timer);
    update();
    bar.stop();
  };
}
