import type { UpdateMetrics } from "../../callbacks/events.js";
import { DatasetError, OptionError } from "../../core/errors.js";
import { COUNT, FUNCTION, SIGNAL, checkOptions } from "../../core/options/index.js";
import { Pacer } from "../../host/pacer.js";
import type { Awaitable } from "../../vec-env/env.js";
import type { ReplayBuffer } from "../buffers/replay/replay-buffer.js";
import type { Learner } from "../learner/learner.js";
import type { ModelParts } from "../model/model-parts.js";
import { Demonstrations } from "./cloning/demonstrations.js";
import { transitionsOf } from "./dataset/transitions.js";
import type { ExpertDataset } from "./expert-dataset.js";

/** How `learnOffline` is going. */
export interface OfflineProgress {
  /** Those that this call has taken. */
  gradientSteps: number;
  /** The algorithm's losses, as their means since the last report. */
  metrics: UpdateMetrics;
}

/** The last report, and all that were made. */
export interface OfflineResult extends OfflineProgress {
  history: OfflineProgress[];
}

/** The options of `model.learnOffline`. */
export interface OfflineOptions {
  /** Each takes `batchSize` transitions. Default 50,000. */
  gradientSteps?: number;
  /** The gradient steps between reports. Default 1,000. */
  progressInterval?: number;
  /** Gets each report, and may evaluate or save the model. Return false to stop. */
  onProgress?: (progress: OfflineProgress) => Awaitable<unknown>;
  /** Stops after the current gradient step. What has been learned is kept. */
  signal?: AbortSignal;
}

export function checkOfflineOptions(options: OfflineOptions): void {
  checkOptions("learnOffline", options, {
    gradientSteps: COUNT,
    progressInterval: COUNT,
    onProgress: FUNCTION,
    signal: SIGNAL,
  });
}

/** Adds a dataset's transitions to a model's buffer, or refuses the dataset and adds none. */
export async function storeTransitions(
  { preprocessing, policy }: ModelParts,
  buffer: ReplayBuffer,
  dataset: ExpertDataset,
): Promise<void> {
  const { steps, stack, targets } = new Demonstrations(
    dataset.steps,
    preprocessing,
    policy.actionSpace,
  );
  const stacking = stack && { nStack: stack.nStack, channelsOrder: stack.channelsOrder };
  const pacer = new Pacer();
  let [count, isRewarded] = [0, false];
  for (const { transition } of transitionsOf(steps)) {
    count++;
    isRewarded ||= transition.reward !== 0;
  }
  if (!isRewarded) {
    throw new DatasetError(
      `learnOffline learns from rewards, but ` +
        (count > 0
          ? `those of all the dataset's ${count} transitions are 0. Give it the rewards`
          : "no step of the dataset has both an action and a next observation. Give it those") +
        `, or clone its actions with pretrain.`,
    );
  }
  if (count > buffer.capacity) {
    throw new OptionError(
      `The dataset has ${count} transitions, but the model's bufferSize is ${buffer.capacity}. ` +
        `Raise bufferSize, or keep fewer episodes with dataset.filter.`,
    );
  }
  const size = targets.length / dataset.size;
  for (const { row, transition } of transitionsOf(steps, stacking)) {
    // A logged action may overshoot its bounds, and these are clipped.
    if (policy.actionSpace.type === "Box")
      transition.action = targets.subarray(row * size, (row + 1) * size);
    buffer.add(transition);
    const wait = pacer.tick();
    if (wait) await wait;
  }
}

/** Takes the gradient steps, in stretches between reports. `withLearner` keeps a save out of a stretch. */
export async function runOffline(
  withLearner: <Result>(work: (learner: Learner) => Promise<Result>) => Promise<Result>,
  { gradientSteps: total = 50_000, progressInterval = 1000, onProgress, signal }: OfflineOptions,
): Promise<OfflineResult> {
  const history: OfflineProgress[] = [];
  let taken = 0;
  while (taken < total && !signal?.aborted) {
    const metrics = await withLearner(async (learner) => {
      const sums: Record<string, number> = {};
      const counts: Record<string, number> = {};
      const { metricNames } = learner;
      const end = Math.min(total, taken + progressInterval);
      do {
        const latest = (await learner.update())!;
        for (const name of metricNames) {
          if (latest[name] === undefined) continue;
          sums[name] = (sums[name] ?? 0) + latest[name];
          counts[name] = (counts[name] ?? 0) + 1;
        }
      } while (++taken < end && !signal?.aborted);
      return Object.fromEntries(Object.keys(sums).map((name) => [name, sums[name] / counts[name]]));
    });
    history.push({ gradientSteps: taken, metrics });
    if ((await onProgress?.({ gradientSteps: taken, metrics: { ...metrics } })) === false) break;
  }
  return { gradientSteps: 0, metrics: {}, ...history.at(-1), history };
}
