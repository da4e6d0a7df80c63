import { Batch, type Serializable, type TypedArray } from "../../../core/index.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { checkCountable } from "../../../vec-env/wrappers/vec/step-statistics.js";
import type { SavedState } from "../../storage/saved-state.js";
import { BEFORE } from "./stored-observations.js";
import { NONE, type TransitionRing } from "./transition-ring.js";

/**
 * Feeds a model's normaliser with what its replay buffer trains on, where no VecNormalize has seen
 * that. Otherwise data on another scale would all be clipped to one value.
 */
export class ReplayStatistics {
  readonly #preprocessing: () => Preprocessing;
  /** The discounted return of each running episode that a user adds, by stream. */
  #returns = new Map<number, number>();
  /** The transitions that hindsight has had its turn for. */
  #relabelled = 0;

  constructor(preprocessing: () => Preprocessing) {
    this.#preprocessing = preprocessing;
  }

  /** The normaliser, unless it is frozen. */
  get learner(): Normalizer | undefined {
    const { normalizer } = this.#preprocessing();
    return normalizer?.options.training ? normalizer : undefined;
  }

  /** Refuses a transition beside which all others would be scaled to 0. */
  check({ observations, reward }: GivenStep): void {
    const { learner } = this;
    if (learner)
      checkCountable(learner, this.#preprocessing().normalizerInput(observations), reward);
  }

  /** Follows the transition that was just added to a stream, and counts it if it `isNew`. */
  add(ring: TransitionRing, stream: number, given: GivenStep, isNew: boolean): void {
    const preprocessing = this.#preprocessing();
    const { normalizer } = preprocessing;
    if (!normalizer) return;
    const earlier = ring.previous(ring.added - 1) === NONE ? 0 : (this.#returns.get(stream) ?? 0);
    const sum = earlier * normalizer.options.gamma + given.reward;
    this.#returns.set(stream, sum);
    if (!isNew || !this.learner) return;
    normalizer.countObservations(preprocessing.normalizerInput(given.observations).columns);
    normalizer.countReturn(sum);
  }

  /** Counts every stored transition, as for a buffer from a file. */
  addAll(ring: TransitionRing, withObservations = true): void {
    const { learner } = this;
    if (!learner) return;
    const preprocessing = this.#preprocessing();
    const observation = new Batch(preprocessing.inputSpace, 1);
    const sums = new Float64Array(ring.size);
    for (let i = 0, serial = ring.oldest; i < ring.size; i++, serial++) {
      const previous = ring.previous(serial);
      const earlier = previous === NONE ? 0 : sums[previous - ring.oldest];
      sums[i] = earlier * learner.options.gamma + ring.rewards[ring.slotOf(serial)];
      if (!withObservations || !learner.options.normObs) continue;
      ring.readObservation(serial, BEFORE, observation.columns, 0);
      learner.countObservations(preprocessing.normalizerInput(observation).columns);
    }
    learner.retRms.update(sums);
  }

  /** Before training: a normaliser that has seen no reward is newer than the buffer, or was frozen. */
  catchUp(ring: TransitionRing): void {
    const { learner } = this;
    if (!learner || learner.retRms.count >= 1 || ring.size === 0) return;
    this.addAll(
      ring,
      learner.leafRms.some((rms) => rms && rms.count < ring.size),
    );
  }

  /**
   * Counts a goal and a reward that hindsight made up. There is no end to those, so only one counts
   * for each stored transition. Gives false if none was due.
   */
  addRelabelled(ring: TransitionRing, leaf: number, goal: TypedArray, reward: number): boolean {
    const { learner } = this;
    const done = Math.max(this.#relabelled, ring.oldest);
    if (!learner || done >= ring.added) return false;
    this.#relabelled = done + 1;
    learner.countLeaf(leaf, goal);
    learner.countReturn(reward);
    return true;
  }

  /** The buffer has other transitions now. */
  restart(): void {
    this.#returns.clear();
    this.#relabelled = 0;
  }

  getState(): Serializable {
    return { returns: [...this.#returns], relabelled: this.#relabelled };
  }

  setState(saved: SavedState): void {
    const isPair = (pair: unknown): boolean =>
      Array.isArray(pair) && pair.length === 2 && pair.every(Number.isFinite);
    this.#returns = new Map(
      saved.read<[number, number][]>(
        "returns",
        "pairs of a stream and a return",
        (pairs) => Array.isArray(pairs) && pairs.every(isPair),
      ),
    );
    this.#relabelled = saved.count("relabelled");
  }
}

interface GivenStep {
  /** One row, stacked but not normalised. */
  readonly observations: Batch;
  readonly reward: number;
}
