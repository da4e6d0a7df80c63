import { UsageError, isRecord, type Batch, type Serializable } from "../../core/index.js";
import { emitWarning } from "../../host/platform.js";
import type { SavedAttributes } from "../../vec-env/stepping/attributes.js";
import type { EnvStart } from "../../vec-env/stepping/env-start.js";
import { resumeHooksOf } from "../../vec-env/stepping/resuming.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { SavedState } from "../storage/saved-state.js";
import { splitTree } from "../storage/tree.js";
import { findOwnDifference, noteOwnStart, ownStartOf, setOwnStart } from "./own-env-start.js";
import {
  adoptWrapperStarts,
  findWrapperDifference,
  getWrapperStates,
  setWrapperStates,
} from "./wrapper-states.js";
import type { WrapperState } from "./wrapper-states.js";

/** The envs in mid-episode. */
export type SavedEpisodes = { envId: string | undefined; state: Serializable };

/** What outlasts the episodes: it is restored also where those begin anew. */
export type EnvSettings = {
  envId: string | undefined;
  numEnvs: number;
  attributes: SavedAttributes;
  wrappers: WrapperState[];
  /** Only for a VecEnv of the user's own. */
  start?: EnvStart;
};

export function getSettings(env: VecEnv): EnvSettings {
  const attributes = resumeHooksOf(env)?.attributes.getState() ?? [];
  return {
    envId: env.envId,
    numEnvs: env.numEnvs,
    attributes: attributes.map((list) => list.filter(fitsCheckpoint)),
    wrappers: getWrapperStates(env).filter(fitsCheckpoint),
    start: ownStartOf(env),
  };
}

/** For envs that training has yet to touch: what a checkpoint gave, and what was set on them since. */
export function pendingSettings(
  env: VecEnv | undefined,
  saved: EnvSettings | undefined,
): EnvSettings | undefined {
  const own = env && getSettings(env);
  if (!own?.attributes.length) return saved;
  const attributes = own.attributes.map((list, index) => {
    const earlier = saved?.attributes[index] ?? [];
    const chosen = list.filter(
      ({ name, setUp }) => !earlier.some((one) => one.name === name && one.setUp === setUp),
    );
    return [...earlier.filter(({ name }) => !chosen.some((one) => one.name === name)), ...chosen];
  });
  return { ...(saved ?? { ...own, wrappers: [] }), attributes };
}

export function readSettings(saved: SavedState): EnvSettings {
  const areNamed = (list: unknown): boolean =>
    Array.isArray(list) && list.every((one) => isRecord(one) && typeof one.name === "string");
  return {
    envId: saved.has("envId") ? saved.text("envId") : undefined,
    numEnvs: saved.count("numEnvs"),
    attributes: saved.read<SavedAttributes>(
      "attributes",
      "a list of attributes for each env",
      (lists) => Array.isArray(lists) && lists.every(areNamed),
    ),
    wrappers: saved.read<WrapperState[]>("wrappers", "a list of wrappers' states", areNamed),
    start: saved.read<EnvStart | undefined>(
      "start",
      "the start of a VecEnv",
      (start) => start === undefined || (isRecord(start) && isRecord(start.parts)),
    ),
  };
}

/** Sets what `setAttr` and `envMethod` had changed. Says how the envs were made otherwise, if they were. */
export async function restoreAttributes(
  env: VecEnv,
  settings: EnvSettings | undefined,
): Promise<string | undefined> {
  const resuming = resumeHooksOf(env);
  const isOtherTask = !!settings?.envId && !!env.envId && settings.envId !== env.envId;
  if (!settings || !resuming || isOtherTask) return undefined;
  return resuming.attributes.restore(settings.attributes, (index, one) =>
    resuming.restoreAttr(index, one),
  );
}

/** Puts the envs back in mid-episode, unless they are others than those that were saved. */
export async function resumeEpisodes(
  env: VecEnv,
  episodes: SavedEpisodes | undefined,
  settings: EnvSettings | undefined,
): Promise<Batch | undefined> {
  const isSameCount = (settings?.numEnvs ?? env.numEnvs) === env.numEnvs;
  if (episodes?.state === undefined || episodes.envId !== env.envId || !isSameCount) {
    return void (await restoreAttributes(env, settings));
  }
  const resuming = resumeHooksOf(env);
  const { attributes = [], wrappers = [] } = settings ?? {};
  const isAsMade = attributes.length === 0 && !resuming?.attributes.getState();
  const compare = async (): Promise<string | undefined> =>
    resuming
      ? resuming.findDifference?.(innermost(episodes.state), isAsMade)
      : findOwnDifference(env, settings?.start, innermost(episodes.state));
  try {
    // The saved run began before some of its attributes were set, and perhaps after others.
    let difference = await compare().catch(async (error: unknown) => {
      if (error instanceof UsageError) await restoreAttributes(env, settings);
      throw error;
    });
    const madeOtherwise = await restoreAttributes(env, settings);
    if (difference && attributes.length > 0) difference = await compare();
    difference ??= madeOtherwise ?? findWrapperDifference(env, wrappers);
    const choices = (settings && resuming?.attributes.choices(attributes)) ?? [];
    if (difference) return void warnOfOtherEnv(difference);
    const observations = await env.setState(episodes.state);
    adoptWrapperStarts(env, wrappers);
    setOwnStart(env, settings?.start);
    for (const { index, attribute } of choices) {
      await env.setAttr(attribute.name, attribute.value, [index]);
    }
    return observations;
  } catch (error) {
    // The state is that of other envs, which is no fault: the model has moved to a new task.
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** Starts new episodes. `seed` is for envs that the user did not seed. */
export async function startEpisodes(
  env: VecEnv,
  seed: number,
  settings: EnvSettings | undefined,
): Promise<Batch> {
  const isOurSeed = !env.isSeeded;
  if (isOurSeed) env.seed(seed);
  if (settings && settings.wrappers.length > 0) {
    // What is per env shows by its length, which a wrapper may first give it in reset().
    if (settings.numEnvs !== env.numEnvs) await env.reset();
    setWrapperStates(env, settings.wrappers, settings.numEnvs);
  }
  const observations = await env.reset();
  await noteOwnStart(env, isOurSeed ? seed : undefined);
  return observations;
}

/** The state of the VecEnv under the wrappers. */
function innermost(state: Serializable): Serializable {
  return isRecord(state) && "wrapper" in state ? innermost(state.inner) : state;
}

function warnOfOtherEnv(difference: string): void {
  emitWarning(
    `The env is not the one that the model was saved with: ${difference}. Training goes on with ` +
      `the env as you gave it, in new episodes. If it is the same env and draws that value at ` +
      `random, draw it in reset() from the seed. To say that a change is meant, load with ` +
      `forceReset: true.`,
    "load",
  );
}

function fitsCheckpoint(value: unknown): boolean {
  try {
    splitTree(value as Serializable);
    return true;
  } catch {
    return false;
  }
}
