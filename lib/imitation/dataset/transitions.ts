import { DatasetError, type SpaceValue } from "../../../core/index.js";
import { FrameStack, type ChannelsOrder } from "../../../core/transforms/frame-stack.js";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { checkKnownOptions } from "../../../core/options/index.js";
import { TRANSITION_ROWS } from "../../buffers/counted-rows.js";
import type { Transition } from "../../buffers/replay/given-transition.js";
import { NO_ENDING, UNKNOWN, type Steps } from "./steps.js";

/** The options of `dataset.transitions`. */
export interface TransitionOptions {
  /** Stacks this many frames, as a VecFrameStack does. */
  nStack?: number;
  channelsOrder?: ChannelsOrder;
}

/** A step as a replay buffer takes it. */
export interface RecordedTransition extends Transition {
  observation: SpaceValue;
  action: SpaceValue;
  nextObservation: SpaceValue;
  truncated: boolean;
}

/**
 * Each step whose action and next observation are known, with its row. The step before a gap counts
 * as truncated, so that no n-step return reaches across the gap.
 */
export function* transitionsOf(
  steps: Steps,
  options: TransitionOptions = {},
): Generator<{ episode: number; row: number; transition: RecordedTransition }> {
  checkKnownOptions("transitions", options, ["nStack", "channelsOrder"]);
  checkEndingsKnown(steps);
  const { observations, actions, rewards, weights, actionMasks, bounds, endings } = steps;
  const { nStack, channelsOrder } = options;
  const { space } = observations;
  const stack = nStack === undefined ? undefined : new FrameStack(space, nStack, channelsOrder);
  const frames = new Preprocessing(space, { stack }).stream();
  const flags = (actionMasks?.length ?? 0) / observations.size;
  const mask = (row: number): Uint8Array => actionMasks!.slice(row * flags, (row + 1) * flags);

  for (let episode = 0; episode < bounds.length - 1; episode++) {
    const last = bounds[episode + 1] - 1;
    const end = endings && endings.terminated[episode] !== NO_ENDING ? last + 1 : last;
    frames.reset();
    let next = frames.next(observations.at(bounds[episode])) as SpaceValue;
    for (let row = bounds[episode]; row < end; row++) {
      const observation = next;
      const frame = row < last ? observations.at(row + 1) : endings!.observations.at(episode);
      next = frames.next(frame) as SpaceValue;
      if (weights[row] === 0) continue;
      const terminated = row === last && endings!.terminated[episode] === 1;
      const transition: RecordedTransition = {
        observation,
        action: actions.at(row),
        reward: rewards[row],
        nextObservation: next,
        terminated,
        truncated: !terminated && (row + 1 === end || weights[row + 1] === 0),
      };
      if (actionMasks) transition.actionMask = mask(row);
      if (actionMasks && row < last) transition.nextActionMask = mask(row + 1);
      TRANSITION_ROWS.set(transition, { rewards, row });
      yield { episode, row, transition };
    }
  }
}

/** A time limit taken for an end state, or the reverse, would teach wrong values. */
export function checkEndingsKnown({ endings, bounds, weights }: Steps): void {
  const episode = endings?.terminated.findIndex(
    (flag, episode) => flag === UNKNOWN && weights[bounds[episode + 1] - 1] > 0,
  );
  if (episode === undefined || episode < 0) return;
  throw new DatasetError(
    `Episode ${episode} does not say how it ended, which its transitions must. Give each episode ` +
      `terminated: true if it reached an end state, or false if it was cut short, as by a time ` +
      `limit. In a .npz file, that is the array terminated, with a flag for each episode. ` +
      `For a CSV file, it is the option terminated of fromCsv, or columns.terminated.`,
  );
}
