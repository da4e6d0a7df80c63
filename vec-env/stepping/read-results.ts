import { Batch, copyInto } from "../../core/index.js";
import type { EnvGroup, GroupInfos } from "./env-group.js";
import { STARTED, TERMINATED, TRUNCATED, type EnvSpec } from "./step-buffers.js";
import type { VecInfo, VecStepResult } from "../vec-env.js";

export function emptyObservations({ observationSpace, maskSize }: EnvSpec, numEnvs: number): Batch {
  const batch = new Batch(observationSpace, numEnvs);
  batch.episodeStarts = new Array<boolean>(numEnvs);
  if (maskSize > 0) batch.actionMasks = new Uint8Array(numEnvs * maskSize);
  return batch;
}

export function emptyResult(spec: EnvSpec, numEnvs: number): VecStepResult {
  // Not a literal with fields. If a collection runs as training starts, V8 takes those for
  // long-lived and makes all later ones in the old generation, which costs a tenth of the speed.
  const result = {} as VecStepResult;
  result.observations = emptyObservations(spec, numEnvs);
  result.rewards = new Float64Array(numEnvs);
  result.dones = new Array<boolean>(numEnvs);
  result.terminated = new Array<boolean>(numEnvs);
  result.truncated = new Array<boolean>(numEnvs);
  result.infos = new Array<VecInfo>(numEnvs);
  return result;
}

/** Copies the groups' current observations into `batch`, with their episode starts and action masks. */
export function readObservations(groups: readonly EnvGroup[], batch: Batch): Batch {
  const { columns, actionMasks } = batch;
  const starts = batch.episodeStarts!;
  for (const { first, buffers } of groups) {
    const { observations, flags, count, spec } = buffers;
    for (let i = 0; i < observations.length; i++) {
      copyInto(columns[i], observations[i], first * spec.observationSpace.leaves[i].space.size);
    }
    for (let row = 0; row < count; row++) starts[first + row] = flags[row] >= STARTED;
    if (actionMasks) copyInto(actionMasks, buffers.masks, first * spec.maskSize);
  }
  return batch;
}

/** Copies the step that the groups have just taken into `result`. */
export function readStep(
  groups: readonly EnvGroup[],
  groupInfos: readonly GroupInfos[],
  result: VecStepResult,
): VecStepResult {
  const { observations, rewards, dones, terminated, truncated, infos } = result;
  readObservations(groups, observations);
  for (let group = 0; group < groups.length; group++) {
    const { first, buffers } = groups[group];
    const given = groupInfos[group];
    for (let row = 0, env = first; row < buffers.count; row++, env++) {
      const flags = buffers.flags[row];
      rewards[env] = buffers.rewards[row];
      dones[env] = (flags & (TERMINATED | TRUNCATED)) !== 0;
      terminated[env] = (flags & TERMINATED) !== 0;
      truncated[env] = (flags & TRUNCATED) !== 0;
      infos[env] = given?.[row] ?? {};
    }
  }
  return result;
}
