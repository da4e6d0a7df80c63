import { DatasetError, FLOAT32_NUMBER, findNonFinite, fitsFloat32 } from "../../../core/index.js";
import type { Batch, Serializable } from "../../../core/index.js";
import { MaskReader, maskedElements } from "../../../core/acting/action-masks.js";
import { crc32 } from "../../../host/platform.js";

/** The limit of each array of a dataset. It is also the limit of a file, so any dataset can be saved. */
export const MAX_ARRAY_BYTES = 2 ** 31;

/** A value of `endings.terminated`: the episode may have reached an end state, or been cut short. */
export const UNKNOWN = -1;
/** A value of `endings.terminated`: the episode has no last observation, so its row is padding. */
export const NO_ENDING = -2;

/** Whole episodes, end to end, with a row for each step. */
export interface Steps {
  /** As the env gave them: neither normalised nor stacked. */
  readonly observations: Batch;
  readonly actions: Batch;
  readonly rewards: Float64Array;
  /** How much each step counts. At 0, its action means nothing. */
  readonly weights: Float32Array;
  /** `[steps, mask length]`, 1 where an action was allowed. */
  readonly actionMasks: Uint8Array | undefined;
  /** Numbers from the env's infos, by key. */
  readonly infos: Readonly<Record<string, Float64Array>>;
  /** The first row of each episode, and then the number of rows. */
  readonly bounds: Int32Array;
  /** A row for each episode, if any has a last observation. `terminated` is 1, 0 or as above. */
  readonly endings: { readonly observations: Batch; readonly terminated: Int8Array } | undefined;
  /** Where the episodes are from: the provenance of the model that played, then that of its envs. */
  readonly provenance: readonly Serializable[];
}

export function episodeRewards({ bounds, rewards }: Steps): number[] {
  return Array.from(bounds.subarray(1), (end, episode) =>
    rewards.subarray(bounds[episode], end).reduce((sum, reward) => sum + reward, 0),
  );
}

/** Tells datasets with other transitions apart. */
export function checksumOf({
  observations,
  actions,
  rewards,
  weights,
  bounds,
  endings,
}: Steps): number {
  const last = endings ? [...endings.observations.columns, endings.terminated] : [];
  return [...observations.columns, ...actions.columns, rewards, weights, bounds, ...last].reduce(
    (sum, { buffer, byteOffset, byteLength }) =>
      crc32(new Uint8Array(buffer, byteOffset, byteLength), sum),
    0,
  );
}

/** Refuses what would spoil training, wherever the steps came from. */
export function checkSteps(steps: Steps): void {
  const { observations, actions, rewards, weights, actionMasks, bounds, endings } = steps;
  const refuse = (row: number, problem: string): never => {
    const episode = bounds.findIndex((first) => first > row) - 1;
    throw new DatasetError(`Step ${row - bounds[episode]} of episode ${episode} ${problem}.`);
  };
  for (const [name, batch] of Object.entries({ observation: observations, action: actions })) {
    const bad = findNonFinite(batch);
    if (bad) refuse(bad.row, `has an ${name} with ${bad.what}, which is not finite`);
  }
  const badEnd = endings && findNonFinite(endings.observations);
  if (badEnd) {
    throw new DatasetError(
      `The last observation of episode ${badEnd.row} has ${badEnd.what}, which is not finite.`,
    );
  }
  const masks = actionMasks && new MaskReader(actions.space).read(actionMasks, actions.size);
  const choices = masks ? maskedElements(actions.space) : [];
  weights.forEach((weight, row) => {
    if (!fitsFloat32(rewards[row]))
      refuse(row, `has the reward ${String(rewards[row])}, which is not ${FLOAT32_NUMBER}`);
    if (!(weight >= 0 && weight < Infinity))
      refuse(row, `has the weight ${weight} but needs a finite one, 0 or more`);
    // No policy can give a forbidden action any probability.
    for (const { leaf, element, first, offset } of choices) {
      const taken = actions.columns[leaf][row * actions.space.leaves[leaf].space.size + element];
      const isAllowed = masks![row * (masks!.length / actions.size) + offset + taken - first];
      if (weight > 0 && !isAllowed)
        refuse(row, `chooses ${taken}, which its own action mask forbids`);
    }
  });
}
