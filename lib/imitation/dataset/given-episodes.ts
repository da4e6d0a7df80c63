import { isList } from "../../../core/arrays.js";
import { Batch, originOf } from "../../../core/batch.js";
import { DatasetError, OptionError, SpaceError, messageOf } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import type { Space } from "../../../core/spaces/index.js";
import { BOOLEAN, checkKnownOptions, checkOption } from "../../../core/options/index.js";
import { Random } from "../../../core/random.js";
import type { Spaces } from "../../../policies/policy.js";
import { MaskReader } from "../../../core/acting/action-masks.js";
import { provenanceOf } from "./provenance.js";
import { StepsBuilder } from "./steps-builder.js";
import { NO_ENDING, UNKNOWN, type Steps } from "./steps.js";

/** A demonstration or a labelled sequence. Each list has an entry for each step. */
export interface Episode {
  /** Raw, and single frames. One more at the end is the observation that followed the last action. */
  observations: ArrayLike<unknown>;
  /** The labels. A step with `null` is seen but not scored. */
  actions: ArrayLike<unknown>;
  /** Default 0. */
  rewards?: ArrayLike<number>;
  /** How much each step counts in the loss. Default 1. */
  weights?: ArrayLike<number>;
  actionMasks?: readonly ArrayLike<number | boolean>[];
  /**
   * Whether it reached an end state, and not a time limit. Transitions need it where there is a last
   * observation, and cloning does not.
   */
  terminated?: boolean;
}

const KEYS = ["observations", "actions", "rewards", "weights", "actionMasks", "terminated"];

/** Packs what a user has built, and checks each value against its space. */
export function packEpisodes(spaces: Spaces, episodes: Iterable<Episode>): Steps {
  if (typeof episodes?.[Symbol.iterator] !== "function") {
    throw new OptionError(
      `fromEpisodes was given ${inspect(episodes)} but needs a list of { observations, actions }.`,
    );
  }
  const builder = new StepsBuilder(spaces);
  const placeholder = spaces.actionSpace.sample(new Random(0));
  let firstHasLast: boolean | undefined;
  for (const episode of episodes) {
    const owner = `Episode ${builder.episodes}`;
    checkLists(owner, episode);
    const { length } = episode.actions;
    const labels = Array.from(episode.actions, (action) =>
      action === null ? placeholder : action,
    );
    const source = {
      observations: pack(owner, "observation", spaces.observationSpace, episode.observations),
      actions: pack(owner, "action", spaces.actionSpace, labels),
      rewards: episode.rewards ?? new Float64Array(length),
      weights: labels.map((_, i) =>
        episode.actions[i] === null ? 0 : (episode.weights?.[i] ?? 1),
      ),
      actionMasks: episode.actionMasks && packMasks(owner, spaces.actionSpace, episode.actionMasks),
    };
    for (let row = 0; row < length; row++) builder.addStep(source, row);
    const { observations } = source;
    const hasLast = observations.size > length;
    if (hasLast !== (firstHasLast ??= hasLast)) {
      throw builder.unlikeFirst("an observation after the last action", hasLast);
    }
    // Nothing is learned from an end state's observation, so the one before it can stand in.
    const flag = hasLast || episode.terminated ? Number(episode.terminated ?? UNKNOWN) : NO_ENDING;
    builder.endEpisode(observations, observations.size - 1, flag);
  }
  return builder.finish(provenanceOf(spaces));
}

function checkLists(owner: string, episode: Episode): void {
  checkKnownOptions(owner, episode, KEYS);
  const { observations, actions, rewards, weights, actionMasks, terminated } = episode;
  if (terminated !== undefined) checkOption(owner, "terminated", terminated, BOOLEAN);
  if (!isList(actions) || actions.length === 0) {
    throw new DatasetError(`${owner}'s actions are ${inspect(actions)} but must list one or more.`);
  }
  const lists = { observations: observations ?? [], rewards, weights, actionMasks };
  for (const [name, list] of Object.entries(lists)) {
    const extra = isList(list) ? list.length - actions.length : NaN;
    if (list === undefined || extra === 0 || (extra === 1 && name === "observations")) continue;
    throw new DatasetError(
      `${owner} has ${actions.length} actions, but its ${name} are ` +
        `${isList(list) ? `a list of ${list.length}` : inspect(list)}. Give one for each step.`,
    );
  }
  for (const [name, list] of Object.entries({ rewards, weights })) {
    const step = Array.from(list ?? []).findIndex((value) => typeof value !== "number");
    if (step < 0) continue;
    throw new DatasetError(`${owner}'s ${name}[${step}] is ${inspect(list![step])}, not a number.`);
  }
}

function pack(owner: string, name: string, space: Space, values: ArrayLike<unknown>): Batch {
  const batch = new Batch(space, values.length);
  let step = 0;
  try {
    for (; step < values.length; step++) {
      // A row out of a VecNormalize is taken at its raw values, so that it is normalised only once.
      space.write(originOf(values[step])?.raw?.at(0) ?? values[step], batch.columns, step);
    }
  } catch (cause) {
    throw new SpaceError(`${owner}'s ${name} ${step} does not fit. ${messageOf(cause)}`, { cause });
  }
  return batch;
}

function packMasks(owner: string, space: Space, masks: Episode["actionMasks"] & {}): Uint8Array {
  try {
    return new MaskReader(space).read(masks, masks.length);
  } catch (cause) {
    throw new SpaceError(`${owner}'s actionMasks do not fit. ${messageOf(cause)}`, { cause });
  }
}
