import { originOf, type Batch } from "../../../core/batch.js";
import type { RawStep } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import { TRANSITION_ROWS, countedRows } from "../counted-rows.js";
import type { Transition } from "./given-transition.js";
import type { ReplayOwner } from "./replay.js";
import type { Entry } from "./transition-ring.js";

/**
 * Finds where a user's transition is from, for a model with a normaliser. If it is a step of a
 * VecNormalize, `entry` gets the env's own reward. Gives true if it is new to the
 * statistics, which must then take it in if they are training.
 */
export function traceTransition(given: Transition, entry: Entry, owner: ReplayOwner): boolean {
  const preprocessing = owner.preprocessing();
  const normalizer = preprocessing.normalizer!;
  const source = TRANSITION_ROWS.get(given);
  if (source && source.rewards[source.row] === entry.reward) {
    const counted = countedRows(normalizer, source.rewards);
    if (counted[source.row]) return false;
    counted[source.row] = Number(normalizer.options.training);
    return true;
  }

  const origin = originOf(given.observation);
  const step = (origin?.answer?.step as RawStep | undefined) ?? owner.lastStep?.();
  const seen = step && preprocessing.normalizerInput(entry.observations);
  for (let i = 0; step?.observations && i < step.rewards.length; i++) {
    // Envs may look alike, so the one that the transition names comes first.
    const env = ((given.envIndex ?? 0) + i) % step.rewards.length;
    const reward = step.rewards[env];
    const isReward = entry.reward === reward || entry.reward === step.normalizedRewards[env];
    if (!isReward || !isRow(seen!, step.observations, env)) continue;
    entry.reward = reward;
    return step.countedBy !== normalizer;
  }
  return origin?.countedBy !== normalizer;
}

function isRow(single: Batch, { columns }: Batch, row: number): boolean {
  for (let leaf = 0; leaf < columns.length; leaf++) {
    const values = single.columns[leaf];
    for (let i = 0, at = row * values.length; i < values.length; i++, at++) {
      if (values[i] !== columns[leaf][at]) return false;
    }
  }
  return true;
}
