// The settings that autoTrain races. They were chosen on benchmarks/suite, and none names an env.
import { linear } from "../core/schedules.js";
import { isPlainBox } from "../core/spaces/entities.js";
import { isImage } from "../core/transforms/images.js";
import { Box, type Space } from "../vec-env/index.js";
import type { RunSettings } from "./config.js";

/** What recipes are fitted to. */
export interface Task {
  observationSpace: Space;
  actionSpace: Space;
  /** Whether steps are so few, and time so ample, that replaying each many times pays. */
  replays: boolean;
  /** The most copies of the env that there is time to make. */
  maxEnvs: number;
  /** As in the env's profile. */
  rows?: number;
  isContest?: boolean;
}

export interface Recipe {
  name: string;
  /** Whether its agent acts on more than the present observation. */
  remembers: boolean;
  /** For a run of about so many steps. */
  settingsFor(
    steps: number,
  ): Pick<RunSettings, "algo" | "policy" | "nEnvs" | "frameStack"> & Record<string, unknown>;
}

/** Below this, a run needs more updates from each step than large batches give. */
export const SHORT_RUN = 60_000;
/** The Nature CNN reads no smaller image. */
const SMALLEST_SIDE = 36;

/** PPO2's sizes, for runs of fewer steps than `below`. Large batches are the fastest. */
const SIZES = [
  { below: 30_000, nEnvs: 8, rollout: 256, batchSize: 128, nEpochs: 10 },
  { below: SHORT_RUN, nEnvs: 8, rollout: 512, batchSize: 128, nEpochs: 10 },
  { below: 1_500_000, nEnvs: 16, rollout: 2048, batchSize: 256, nEpochs: 8 },
  { below: Infinity, nEnvs: 64, rollout: 4096, batchSize: 512, nEpochs: 4 },
];

/** The recipes that suit a task. Where there is time for only a few, the first ones run. */
export function recipesFor(task: Task): Recipe[] {
  const { actionSpace, observationSpace, replays } = task;
  if (hasImage(observationSpace)) {
    const gently = { learningRate: falling(2.5e-4), clipRange: 0.1, nEpochs: 4 };
    return [ppo("ppo", task, gently), ppo("ppo-frames", task, { ...gently, frameStack: 4 })];
  }
  const canStack = observationSpace.leaves.some(({ space }) => isPlainBox(space));
  const isContinuous = actionSpace instanceof Box;
  return [
    ...(replays && isContinuous && isBounded(actionSpace) ? [sac(task)] : []),
    ppo("ppo", task),
    ppo("ppo-far-sighted", task, {
      gamma: 0.999,
      gaeLambda: 0.98,
      // Noise that is held for a while reaches places that noise drawn at each step never does.
      ...(isContinuous && { useSde: true, sdeSampleFreq: 32, entCoef: 0 }),
    }),
    ...(canStack ? [ppo("ppo-frames", task, { frameStack: 4 })] : []),
    ppo("ppo-short-sighted", task, {
      gamma: 0.95,
      gaeLambda: 0.8,
      policyKwargs: { layerNorm: true },
    }),
    ppo("ppo-lstm", task, {
      policy: "MlpLstmPolicy",
      policyKwargs: { lstmHiddenSize: 32, netArch: [64] },
      sequenceLength: 32,
    }),
  ];
}

function ppo(
  name: string,
  { observationSpace, maxEnvs, rows = 1, isContest }: Task,
  changes: Partial<RunSettings> = {},
): Recipe {
  return {
    name,
    remembers: "frameStack" in changes || "sequenceLength" in changes,
    settingsFor(steps) {
      const size = SIZES.find(({ below }) => steps < below)!;
      const nEnvs = Math.min(Math.ceil(Math.min(size.nEnvs, steps / 8) / rows), maxEnvs);
      const nSteps = Math.max(2, Math.floor(Math.min(size.rollout, steps / 4) / nEnvs / rows));
      return {
        ...{ algo: "ppo", policy: policyFor(observationSpace), nEnvs, frameStack: 1, nSteps },
        batchSize: Math.min(size.batchSize, nEnvs * rows * nSteps),
        ...(isContest && { selfPlay: true }),
        nEpochs: size.nEpochs,
        ...(steps < SHORT_RUN
          ? { learningRate: falling(2e-3), entCoef: 0.003, gaeLambda: 0.9 }
          : { learningRate: falling(3e-3), entCoef: 0.01 }),
        ...changes,
      };
    },
  };
}

function sac({ maxEnvs, rows = 1, isContest }: Task): Recipe {
  return {
    name: "sac",
    remembers: false,
    settingsFor(steps) {
      const nEnvs = Math.min(Math.ceil(Math.min(8, steps / 16) / rows), maxEnvs);
      return {
        ...{ algo: "sac", policy: "MlpPolicy", nEnvs, frameStack: 1, nSteps: 3, batchSize: 128 },
        ...{ learningRate: falling(2e-3), tau: 0.02, entCoef: "auto_0.01", bufferSize: 400_000 },
        ...(steps < 20_000
          ? { gradientSteps: nEnvs * rows, gamma: 0.98 }
          : { gradientSteps: Math.ceil((nEnvs * rows) / 4) }),
        ...(isContest && { selfPlay: true }),
        learningStarts: Math.min(500, Math.floor(steps / 10)),
        policyKwargs: { netArch: [64, 64], layerNorm: true },
      };
    },
  };
}

/** It ends above 0, so that a run that proves faster than expected still learns. */
function falling(rate: number): unknown {
  return linear(rate, rate / 20);
}

function policyFor(space: Space): RunSettings["policy"] {
  if (!hasImage(space)) return "MlpPolicy";
  return space instanceof Box ? "CnnPolicy" : "MultiInputPolicy";
}

export function hasImage({ leaves }: Space): boolean {
  const images = leaves.map(({ space }) => space).filter(isImage);
  return (
    images.length > 0 && images.every(({ shape }) => Math.min(shape[0], shape[1]) >= SMALLEST_SIDE)
  );
}

function isBounded({ low, high }: Box): boolean {
  return [...low, ...high].every(Number.isFinite);
}
