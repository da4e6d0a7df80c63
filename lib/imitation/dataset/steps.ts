import type { Batch } from "../../../core/batch.js";
import { DatasetError } from "../../../core/errors.js";
import { FLOAT32_NUMBER, findNonFinite, fitsFloat32 } from "../../../core/non-finite.js";
import type { Serializable } from "../../../core/serializable.js";
import { MaskReader, maskedChoices } from "../../../core/acting/action-masks.js";

/** Of one array of a dataset, such as its observations. Whatever is held can also be saved. */
export const MAX_ARRAY_BYTES = 2 ** 31;

/** In place of a flag: nobody said whether the episode reached an end state or was cut short. */
export const UNKNOWN = -1;
/** In place of a flag: the episode has no last observation, among others that have. Its row is a filler. */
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
  /** A row for each episode, if any has a last observation. A flag is 1, 0 or one of the above. */
  readonly endings: { readonly observations: Batch; readonly terminated: Int8Array } | undefined;
  /** That of the envs that were played, after that of the model that played them. */
  readonly provenance: readonly Serializable[];
}

export function episodeCount({ bounds }: Steps): number {
  return bounds.length - 1;
}

export function episodeRewards({ bounds, rewards }: Steps): number[] {
  return Array.from(bounds.subarray(1), (end, episode) =>
    rewards.subarray(bounds[episode], end).reduce((sum, reward) => sum + reward, 0),
  );
}

/** The error for a row that cannot be learned from. `problem` follows "Step 3 of episode 1". */
function badStep({ bounds }: Steps, row: number, problem: string): DatasetError {
  const episode = bounds.findIndex((first) => first > row) - 1;
  return new DatasetError(`Step ${row - bounds[episode]} of episode ${episode} ${problem}`);
}

/** Refuses numbers that would spoil training, wherever the steps came from. */
export function checkSteps(steps: Steps): void {
  const { observations, actions, rewards, weights, endings } = steps;
  for (const [name, batch] of Object.entries({ observation: observations, action: actions })) {
    const bad = findNonFinite(batch);
    if (bad) throw badStep(steps, bad.row, `has an ${name} with ${bad.what}, which is not finite.`);
  }
  const badEnd = endings && findNonFinite(endings.observations);
  if (badEnd) {
    throw new DatasetError(
      `The last observation of episode ${badEnd.row} has ${badEnd.what}, which is not finite.`,
    );
  }
  for (let row = 0; row < observations.size; row++) {
    if (!fitsFloat32(rewards[row])) {
      throw badStep(steps, row, `has the reward ${rewards[row]}, which is not ${FLOAT32_NUMBER}.`);
    }
    if (!(weights[row] >= 0 && weights[row] < Infinity)) {
      throw badStep(
        steps,
        row,
        `has the weight ${weights[row]} but needs a finite one, 0 or more.`,
      );
    }
  }
}

/** Refuses an action that its own mask forbids, since no policy can give it any probability. */
export function checkActionsAllowed(steps: Steps): void {
  const { actions, actionMasks, weights } = steps;
  if (!actionMasks) return;
  new MaskReader(actions.space).read(actionMasks, actions.size);
  const options = maskedChoices(actions.space);
  const { leaves } = actions.space;
  for (let row = 0, flag = 0; row < actions.size; row++) {
    for (let leaf = 0, choice = 0; leaf < leaves.length; leaf++) {
      const { space } = leaves[leaf];
      const first = space.type === "Discrete" ? space.start : 0;
      for (let i = 0; i < space.size && space.type !== "Box"; i++, flag += options[choice++]) {
        const taken = actions.columns[leaf][row * space.size + i];
        if (weights[row] === 0 || actionMasks[flag + taken - first]) continue;
        throw badStep(steps, row, `chooses ${taken}, which its own action mask forbids.`);
      }
    }
  }
}
