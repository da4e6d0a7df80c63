import { Batch } from "../../core/batch.js";
import { copyInto } from "../copy-arrays.js";
import type { EnvGroup, GroupInfos } from "./env-group.js";
import { STARTED, TERMINATED, TRUNCATED } from "./step-buffers.js";
import type { EnvSpec } from "./step-buffers.js";
import type { VecInfo, VecStepResult } from "../vec-env.js";

/** A copy of the groups' current observations, with their episode starts and action masks. */
export function readObservations(
  groups: readonly EnvGroup[],
  { observationSpace, maskSize }: EnvSpec,
  numEnvs: number,
): Batch {
  const batch = new Batch(observationSpace, numEnvs);
  const starts = (batch.episodeStarts = new Array<boolean>(numEnvs));
  if (maskSize > 0) batch.actionMasks = new Uint8Array(numEnvs * maskSize);
  for (const { first, buffers } of groups) {
    const { observations, flags, count } = buffers;
    for (let i = 0; i < observations.length; i++) {
      copyInto(batch.columns[i], observations[i], first * observationSpace.leaves[i].space.size);
    }
    for (let row = 0; row < count; row++) starts[first + row] = flags[row] >= STARTED;
    if (batch.actionMasks) copyInto(batch.actionMasks, buffers.masks, first * maskSize);
  }
  return batch;
}

/** A copy of the step that the groups have just taken. */
export function readStep(
  groups: readonly EnvGroup[],
  groupInfos: readonly GroupInfos[],
  observations: Batch,
): VecStepResult {
  const { size } = observations;
  const rewards = new Float64Array(size);
  const dones = new Array<boolean>(size);
  const terminated = new Array<boolean>(size);
  const truncated = new Array<boolean>(size);
  const infos = new Array<VecInfo>(size);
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
  // Not a literal with fields. If a collection runs as training starts, V8 takes those for
  // long-lived and makes all later ones in the old generation, which costs a tenth of the speed.
  const result = {} as VecStepResult;
  result.observations = observations;
  result.rewards = rewards;
  result.dones = dones;
  result.terminated = terminated;
  result.truncated = truncated;
  result.infos = infos;
  return result;
}
