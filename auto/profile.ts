import { mean } from "../core/statistics.js";
import { Pacer } from "../host/pacer.js";
import {
  Random,
  makeVecEnv,
  type EpisodeStats,
  type Space,
  type VecEnv,
} from "../vec-env/index.js";
import { randomActions } from "../vec-env/random-actions.js";
import type { EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { runsInPython } from "../vec-env/sources/registry.js";
import { isConstantSum } from "../vec-env/multi-agent/constant-sum.js";

/** What a little random play shows of an env. */
export interface EnvProfile {
  observationSpace: Space;
  actionSpace: Space;
  /** The rows that one copy has: 1, or a world's `maxAgents`. */
  rows?: number;
  /** Whether agents win only what others lose. They then learn by self-play, and are scored against random play. */
  isContest?: boolean;
  /** The time that one more copy takes to make. */
  setupSeconds: number;
  stepSeconds: number;
  /** Whether a step mostly waits, as for a server, so that copies on one thread overlap. */
  waits: boolean;
  inPython: boolean;
  /** Whether another process can make it. */
  portable: boolean;
  /** The mean length of an episode, if any ended. */
  episodeLength: number | undefined;
  /** Their mean return. */
  randomReward: number | undefined;
}

interface Limits {
  steps: number;
  seconds: number;
  signal?: AbortSignal;
}

const [ENOUGH_EPISODES, ENOUGH_STEPS] = [5, 3000];

export async function profileEnv(recipe: EnvRecipe, limits: Limits): Promise<EnvProfile> {
  const { source, ...options } = recipe;
  const inPython = runsInPython(source);
  // The first copy also loads the module. Copies in Python share processes, and cost little more.
  if (!inPython) await (await makeVecEnv(source, options)).close();
  const start = performance.now();
  const env = await makeVecEnv(source, { ...options, seed: 0 });
  const setupSeconds = inPython ? 0 : (performance.now() - start) / 1000;
  try {
    const { observationSpace, actionSpace } = env;
    const { episodes, stepSeconds, busySeconds } = await playAtRandom(env, limits);
    const isContest = await isConstantSum(env, limits.seconds / stepSeconds);
    const meanOf = (key: "reward" | "length"): number | undefined =>
      episodes.length > 0 ? mean(episodes.map((episode) => episode[key])) : undefined;
    return {
      ...{ observationSpace, actionSpace, setupSeconds, inPython, isContest },
      rows: env.numEnvs,
      stepSeconds: stepSeconds / env.numEnvs,
      waits: !inPython && busySeconds < stepSeconds / 5,
      portable: isPortable(recipe),
      episodeLength: meanOf("length"),
      randomReward: meanOf("reward"),
    };
  } finally {
    await env.close();
  }
}

async function playAtRandom(
  env: VecEnv,
  { steps, seconds, signal }: Limits,
): Promise<{ episodes: EpisodeStats[]; stepSeconds: number; busySeconds: number }> {
  const [random, pacer] = [new Random(0, "profile"), new Pacer()];
  const episodes: EpisodeStats[] = [];
  const [whole, busy]: number[][] = [[], []];
  const end = performance.now() + 1000 * seconds;
  let observations = await env.reset();
  do {
    const actions = randomActions(env.actionSpace, env.numEnvs, observations.actionMasks, random);
    const start = performance.now();
    const stepping = env.step(actions);
    busy.push(performance.now() - start);
    const result = await stepping;
    whole.push(performance.now() - start);
    observations = result.observations;
    for (const { episode } of result.infos) if (episode) episodes.push(episode);
    if (episodes.length >= ENOUGH_EPISODES && whole.length >= ENOUGH_STEPS) break;
    await pacer.tick();
  } while (whole.length < steps && performance.now() < end && !signal?.aborted);
  return { episodes, stepSeconds: median(whole) / 1000, busySeconds: median(busy) / 1000 };
}

/** Unlike the mean, it is deaf to the first steps, which run before the code is optimized. */
function median(values: number[]): number {
  return values.sort((a, b) => a - b)[values.length >> 1];
}

export function isPortable(recipe: EnvRecipe): boolean {
  try {
    structuredClone(recipe);
    return true;
  } catch {
    return false;
  }
}
