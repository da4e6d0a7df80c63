import { ARRAY_TYPES, type TypedArray } from "../../../core/arrays.js";
import { EnvError, SpaceError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import { FLOAT32_NUMBER, fitsFloat32 } from "../../../core/non-finite.js";
import type { Random } from "../../../core/random.js";
import type { Space } from "../../../core/spaces/index.js";
import { isThenable } from "../../../core/and-then.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { ReplayStatistics } from "./replay-statistics.js";
import type { Windows } from "./sampler.js";
import { NONE, type TransitionRing } from "./transition-ring.js";

export const GOAL_STRATEGIES = ["future", "final", "episode"] as const;

/** The reward for a step that achieved one goal while another was desired. */
export type ComputeReward = (
  achievedGoal: TypedArray,
  desiredGoal: TypedArray,
) => Awaitable<number>;

export interface HindsightOptions {
  readonly nSampledGoal: number;
  readonly goalSelectionStrategy: (typeof GOAL_STRATEGIES)[number];
}

/** The serial numbers of an episode's transitions. Those before `first` have been overwritten. */
interface Episode {
  readonly serials: number[];
  first: number;
}

/** The positions of the two goals among the leaves of an observation. */
export function goalLeaves(space: Space): { achieved: number; desired: number } {
  const find = (key: RegExp): number => space.leaves.findIndex(({ path }) => key.test(path));
  const achieved = find(/^achieved(Goal|_goal)$/);
  const desired = find(/^desired(Goal|_goal)$/);
  const [a, b] = [space.leaves[achieved]?.space, space.leaves[desired]?.space];
  if (a && b && a.type !== "Discrete" && a.type === b.type && a.size === b.size) {
    return { achieved, desired };
  }
  throw new SpaceError(
    `Hindsight replay was given the observation space ${space.toString()} but needs a Dict with ` +
      `the keys achievedGoal and desiredGoal, both arrays of one kind and size.`,
  );
}

/**
 * Hindsight experience replay (Andrychowicz et al. 2017, arXiv:1707.01495): in most rows of a
 * batch, the desired goal becomes one that the episode achieved. A running episode counts so far.
 */
export class Hindsight {
  readonly #options: HindsightOptions;
  readonly #random: Random;
  readonly #computeReward: ComputeReward;
  readonly #space: Space;
  readonly #leaves: { achieved: number; desired: number };
  #ring: TransitionRing | undefined;
  /** By slot, for the transitions before `#indexed`. */
  #episodes: Episode[] = [];
  #positions = new Int32Array();
  #indexed = 0;
  /** The rows of the latest batch that have new goals. */
  readonly #changed: number[] = [];

  /** `space` is the observations' before normalising. */
  constructor(space: Space, options: HindsightOptions, random: Random, reward: ComputeReward) {
    this.#space = space;
    this.#leaves = goalLeaves(space);
    this.#options = options;
    this.#random = random;
    this.#computeReward = reward;
  }

  /** Rewrites the desired goals in the raw columns `before` and `after`, and the windows' rewards. */
  relabel(
    ring: TransitionRing,
    { serials, rewards, lengths }: Windows,
    before: readonly TypedArray[],
    after: readonly TypedArray[],
  ): Awaitable<unknown> {
    this.#index(ring);
    const { nSampledGoal } = this.#options;
    const nSteps = serials.length / lengths.length;
    const pending: Promise<void>[] = [];
    this.#changed.length = 0;
    for (let row = 0; row < lengths.length; row++) {
      // By lot rather than by position, since prioritized rows come in the order of the buffer.
      if (this.#random.integer(nSampledGoal + 1) === 0) continue;
      const goal = this.#achievedBy(ring, this.#chooseGoal(ring, serials[row * nSteps]));
      this.#changed.push(row);
      before[this.#leaves.desired].set(goal, row * goal.length);
      after[this.#leaves.desired].set(goal, row * goal.length);
      for (let at = row * nSteps; at < row * nSteps + lengths[row]; at++) {
        const reward = this.#computeReward(this.#achievedBy(ring, serials[at]), goal);
        if (isThenable(reward)) pending.push(reward.then((x) => void (rewards[at] = checked(x))));
        else rewards[at] = checked(reward);
      }
    }
    return pending.length > 0 ? Promise.all(pending) : undefined;
  }

  /** After `relabel`: new goals and rewards may lie far from all that the env has given. */
  measure(statistics: ReplayStatistics, windows: Windows, before: readonly TypedArray[]): void {
    if (!statistics.learner) return;
    const leaf = this.#leaves.desired;
    const { size } = this.#space.leaves[leaf].space;
    const nSteps = windows.rewards.length / windows.lengths.length;
    for (const row of this.#changed) {
      const goal = before[leaf].subarray(row * size, (row + 1) * size);
      if (!statistics.addRelabelled(this.#ring!, leaf, goal, windows.rewards[row * nSteps])) return;
    }
  }

  #chooseGoal(ring: TransitionRing, serial: number): number {
    const episode = this.#episodes[ring.slotOf(serial)];
    const { serials } = episode;
    const strategy = this.#options.goalSelectionStrategy;
    if (strategy === "final") return serials[serials.length - 1];
    while (serials[episode.first] < ring.oldest) episode.first++;
    const from = strategy === "future" ? this.#positions[ring.slotOf(serial)] : episode.first;
    return serials[from + this.#random.integer(serials.length - from)];
  }

  /** A new array each time, since the user's function may keep it or answer later. */
  #achievedBy(ring: TransitionRing, serial: number): TypedArray {
    const { space } = this.#space.leaves[this.#leaves.achieved];
    const goal = new ARRAY_TYPES[space.dtype](space.size);
    ring.readNextLeaf(serial, this.#leaves.achieved, goal, 0);
    return goal;
  }

  /** Sorts the transitions that have arrived since the last call into their episodes. */
  #index(ring: TransitionRing): void {
    if (ring !== this.#ring) {
      this.#ring = ring;
      this.#episodes = new Array<Episode>(ring.capacity);
      this.#positions = new Int32Array(ring.capacity);
      this.#indexed = 0;
    }
    for (let serial = Math.max(this.#indexed, ring.oldest); serial < ring.added; serial++) {
      const previous = ring.previous(serial);
      const episode =
        previous === NONE ? { serials: [], first: 0 } : this.#episodes[ring.slotOf(previous)];
      this.#episodes[ring.slotOf(serial)] = episode;
      this.#positions[ring.slotOf(serial)] = episode.serials.push(serial) - 1;
    }
    this.#indexed = ring.added;
  }
}

function checked(reward: number): number {
  if (fitsFloat32(reward)) return reward;
  throw new EnvError(
    `computeReward returned ${inspect(reward)} but must return ${FLOAT32_NUMBER} ` +
      `for the achieved goal and the desired goal that it is given.`,
  );
}
