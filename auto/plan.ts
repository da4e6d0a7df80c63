import { clamp } from "../core/arrays.js";
import type { RunSettings } from "./config.js";
import type { EnvProfile } from "./profile.js";
import { SHORT_RUN, hasImage, recipesFor, type Recipe } from "./recipes.js";

/** What a race may spend. Either may be Infinity. */
export interface Budget {
  seconds: number;
  timesteps: number;
}

/** How a race will go: each recipe runs a short heat, and the leaders then run again, for longer. */
export interface Plan {
  /** If there is just one, it runs no heat. */
  recipes: Recipe[];
  /** How many runs go on at a time, each in a process of its own. */
  lanes: number;
  finalists: number;
  vecEnv: RunSettings["vecEnv"];
  /** A guess at the speed of a run, until its heat has shown it. */
  stepsPerSecond: number;
  /** The lengths of run that settings are made for. */
  steps: { heat: number; final: number };
  randomReward: number | undefined;
  scoring: { nEnvs: number; stepLimit: number; seconds: number; isContest?: boolean };
}

/** The part of the budget that goes to heats. */
export const HEATS_SHARE = 0.35;
/** A shorter heat says little of its recipe. */
const SHORTEST_HEAT = { timesteps: 6000, seconds: 1.5 };
/** From this cost on, the cores do more good by stepping the envs of one run than by racing several. */
const SLOW_STEP_SECONDS = 50e-6;
/** From this cost on, a process is as fast as a thread, and it is safer. */
const VERY_SLOW_STEP_SECONDS = 1e-3;
/** With fewer steps than these, SAC can learn more than PPO2. It adds about this time to each. */
const [FEW_STEPS, REPLAY_SECONDS] = [200_000, 2e-4];
/** Starting Python for a run's envs. */
const PYTHON_SECONDS = 1.5;

export function planRace(
  profile: EnvProfile,
  budget: Budget,
  cores: number,
  hasTarget = false,
): Plan {
  const { portable, inPython, waits, stepSeconds, setupSeconds } = profile;
  const seesImages = hasImage(profile.observationSpace);
  const isSlow = inPython || stepSeconds >= SLOW_STEP_SECONDS;
  const inWorkers = isSlow && portable && !inPython && !waits && cores > 1;
  const vecEnv = !inWorkers ? "dummy" : stepSeconds < VERY_SLOW_STEP_SECONDS ? "thread" : "subproc";
  const maxEnvs = clamp(Math.floor((0.01 * budget.seconds) / setupSeconds), 1, 64);
  const atOnce = Math.min(maxEnvs, waits ? 8 : inWorkers || inPython ? cores : 1);
  const stepsPerSecond = 1 / (stepSeconds / atOnce + learningSeconds(profile, seesImages));

  const inTime = budget.seconds * stepsPerSecond;
  const steps = Math.min(budget.timesteps, inTime);
  const canRace = portable && !isSlow && !seesImages;
  const lanes = canRace ? cores : 1;
  const inAllLanes = Math.min(budget.timesteps, lanes * inTime);
  const heatSeconds = SHORTEST_HEAT.seconds + (inPython ? 2 * PYTHON_SECONDS : 0);
  const nHeats = Math.floor(
    HEATS_SHARE *
      Math.min(inAllLanes / SHORTEST_HEAT.timesteps, (lanes * budget.seconds) / heatSeconds),
  );
  const finalSteps = Math.ceil(nHeats < 2 ? steps : (1 - HEATS_SHARE) * steps);
  const replays = finalSteps < Math.min(FEW_STEPS, budget.seconds / REPLAY_SECONDS);
  const recipes = recipesFor({ ...profile, replays, maxEnvs }).slice(0, Math.max(1, nHeats));
  const heatSteps = (HEATS_SHARE * inAllLanes) / recipes.length;
  return {
    ...{ recipes, vecEnv, stepsPerSecond, randomReward: profile.randomReward },
    // Where it can, a heat has the settings of the final, and so shows its speed too.
    steps: {
      heat: Math.min(finalSteps, heatSteps < SHORT_RUN ? heatSteps : Infinity),
      final: finalSteps,
    },
    lanes: Math.min(lanes, recipes.length),
    // Finalists share the steps, but not the time.
    finalists: budget.timesteps < lanes * inTime ? 1 : Math.min(lanes, recipes.length),
    scoring: planScoring(profile, { finalSteps, atOnce, maxEnvs, stepsPerSecond }, hasTarget),
  };
}

/** About what acting and learning add to a step. */
function learningSeconds({ observationSpace }: EnvProfile, seesImages: boolean): number {
  const inputs = observationSpace.leaves.reduce((sum, { space }) => sum + space.size, 0);
  return 2e-6 + inputs * (seesImages ? 1e-7 : 2e-8);
}

function planScoring(
  { episodeLength, rows = 1, isContest }: EnvProfile,
  sizes: Record<"finalSteps" | "atOnce" | "maxEnvs" | "stepsPerSecond", number>,
  hasTarget: boolean,
): Plan["scoring"] {
  const { finalSteps, atOnce, maxEnvs, stepsPerSecond } = sizes;
  // An agent may last far longer than random play did.
  const likely = episodeLength ? Math.max(episodeLength, Math.min(200, 10 * episodeLength)) : 200;
  const longest = Math.max(10_000, 10 * likely);
  // Parts of episodes can rank models, but a target is the return of a whole one.
  const stepLimit = Math.ceil(
    hasTarget ? longest : clamp(0.1 * finalSteps, 2 * Math.max(200, likely), longest),
  );
  const length = episodeLength ? likely : Math.min(stepLimit, Math.max(likely, 0.1 * finalSteps));
  // Episodes that run side by side take no longer than one.
  const nEnvs = clamp(Math.round((0.025 * finalSteps) / length / rows), atOnce, maxEnvs);
  return {
    nEnvs,
    stepLimit,
    seconds: (nEnvs * rows * length) / stepsPerSecond,
    ...(isContest && { isContest }),
  };
}
