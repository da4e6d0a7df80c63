// The settings that autoTrain races. They were chosen on benchmarks/suite, and none names an env.
import { linear } from "../core/schedules.js";
import { isImage } from "../core/transforms/images.js";
import { Box, Discrete, type Space } from "../vec-env/index.js";
import type { RunSettings } from "./config.js";

/** What a recipe is fitted to. */
export interface Task {
  observationSpace: Space;
  actionSpace: Space;
  /** About how many steps the longest run will take. */
  steps: number;
  /** The most copies of the env that there is time to make. */
  maxEnvs: number;
}

export interface Recipe {
  name: string;
  /** Whether its agent acts on more than the present observation. */
  remembers: boolean;
  settings: Pick<RunSettings, "algo" | "policy" | "nEnvs" | "frameStack"> & Record<string, unknown>;
}

/** Below so many steps, replaying them learns more than PPO2 does, and takes little time. */
const FEW_STEPS = 200_000;
/** The Nature CNN reads no smaller image. */
const SMALLEST_SIDE = 36;

/** The recipes that suit a task. Where there is time for only a few, the first ones run. */
export function recipesFor(task: Task): Recipe[] {
  const { actionSpace, observationSpace, steps } = task;
  if (hasImage(observationSpace)) {
    const slowly = { rate: 2.5e-4, clipRange: 0.1 };
    const sized = { ...task, steps: Math.min(steps, FEW_STEPS) };
    return [ppo("ppo", sized, slowly), ppo("ppo-frames", sized, { ...slowly, frameStack: 4 })];
  }
  const isContinuous = actionSpace instanceof Box;
  const isFew = steps < FEW_STEPS;
  const recipes = [
    isFew && isContinuous && isBounded(actionSpace) && sac(task),
    ppo("ppo", task),
    isFew && actionSpace instanceof Discrete && dqn(task),
    ppo("ppo-far-sighted", task, {
      gamma: 0.999,
      gaeLambda: 0.98,
      // Noise that is held for a while reaches places that noise drawn at each step never does.
      ...(isContinuous && { useSde: true, sdeSampleFreq: 32, entCoef: 0 }),
    }),
    ppo("ppo-frames", task, { frameStack: 4 }),
    ppo("ppo-short-sighted", task, {
      gamma: 0.95,
      gaeLambda: 0.8,
      policyKwargs: { layerNorm: true },
    }),
    ppo("ppo-lstm", task, {
      core: "Lstm",
      policyKwargs: { lstmHiddenSize: 32, netArch: [64] },
      sequenceLength: 32,
    }),
    ppo("ppo-muon", task, {
      batchSize: 2 * ppoSize(steps).batchSize,
      policyKwargs: { optimizer: "muon" },
    }),
  ];
  return recipes.filter((recipe) => recipe !== false);
}

interface PpoChanges {
  rate?: number;
  core?: "" | "Lstm";
  frameStack?: number;
  [option: string]: unknown;
}

function ppo(name: string, task: Task, changes: PpoChanges = {}): Recipe {
  const size = ppoSize(task.steps);
  const { rate = size.rate, core = "", frameStack = 1, ...options } = changes;
  const nEnvs = Math.min(size.nEnvs, task.maxEnvs);
  const nSteps = Math.max(2, Math.floor(Math.min(size.rollout, task.steps / 4) / nEnvs));
  return {
    name,
    remembers: core !== "" || frameStack > 1,
    settings: {
      ...{ algo: "ppo", policy: `${extractorOf(task.observationSpace)}${core}Policy` },
      ...{ nEnvs, frameStack, nSteps, nEpochs: size.nEpochs },
      batchSize: Math.min(size.batchSize, nEnvs * nSteps),
      learningRate: falling(rate),
      entCoef: size.entCoef,
      gaeLambda: size.gaeLambda,
      ...options,
    },
  };
}

interface PpoSize {
  nEnvs: number;
  /** The steps of all envs between updates. */
  rollout: number;
  batchSize: number;
  nEpochs: number;
  rate: number;
  entCoef: number;
  gaeLambda: number;
}

/** A long run is fastest with large batches, and a short one needs more updates from each step. */
function ppoSize(steps: number): PpoSize {
  if (steps < 60_000) {
    return {
      nEnvs: 8,
      rollout: steps < 30_000 ? 256 : 512,
      batchSize: 128,
      nEpochs: 10,
      rate: 2e-3,
      entCoef: 0.003,
      gaeLambda: 0.9,
    };
  }
  const shared = { rate: 3e-3, entCoef: 0.01, gaeLambda: 0.95 };
  return steps < 1_500_000
    ? { ...shared, nEnvs: 16, rollout: 2048, batchSize: 256, nEpochs: 8 }
    : { ...shared, nEnvs: 64, rollout: 4096, batchSize: 512, nEpochs: 4 };
}

function sac(task: Task): Recipe {
  const policyKwargs = { netArch: [64, 64], layerNorm: true };
  const own = { learningRate: falling(2e-3), tau: 0.02, entCoef: "auto_0.01", policyKwargs };
  return { name: "sac", remembers: false, settings: { algo: "sac", ...replaying(task), ...own } };
}

function dqn(task: Task): Recipe {
  const own = {
    learningRate: falling(1e-3),
    targetUpdateInterval: task.steps < 20_000 ? 100 : 250,
    explorationFraction: 0.2,
  };
  return { name: "dqn", remembers: false, settings: { algo: "dqn", ...replaying(task), ...own } };
}

function replaying({
  steps,
  maxEnvs,
}: Task): Pick<RunSettings, "policy" | "nEnvs" | "frameStack"> & Record<string, unknown> {
  const nEnvs = Math.min(8, maxEnvs, Math.ceil(steps / 16));
  return {
    ...{ policy: "MlpPolicy", nEnvs, frameStack: 1, trainFreq: 1, nSteps: 3, batchSize: 128 },
    gradientSteps: steps < 20_000 ? nEnvs : Math.ceil(nEnvs / 4),
    gamma: steps < 20_000 ? 0.98 : 0.99,
    learningStarts: Math.min(500, Math.floor(steps / 10)),
    bufferSize: 2 * FEW_STEPS,
  };
}

/** It ends above 0, so that a run that proves faster than expected still learns. */
function falling(rate: number): unknown {
  return linear(rate, rate / 20);
}

function extractorOf(space: Space): "Mlp" | "Cnn" | "MultiInput" {
  if (!hasImage(space)) return "Mlp";
  return space instanceof Box ? "Cnn" : "MultiInput";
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
