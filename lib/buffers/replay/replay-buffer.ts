import { Batch, CheckpointError, OptionError, UsageError, inspect } from "../../../core/index.js";
import type { Random, Serializable, SpaceValue } from "../../../core/index.js";
import { WHOLE, checkOption } from "../../../core/options/index.js";
import { maskLength } from "../../../core/acting/action-masks.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import { readCheckpoint, writeCheckpoint } from "../../storage/index.js";
import { SavedState } from "../../storage/saved-state.js";
import { TransitionReader, type Transition } from "./given-transition.js";
import { traceTransition } from "./trace-transition.js";
import type { Replay } from "./replay.js";
import { fromStoredAction } from "./stored-actions.js";
import { AFTER, BEFORE } from "./stored-observations.js";
import { TERMINATED, TRUNCATED } from "./transition-ring.js";

/** A transition as a buffer gives it back. Observations and rewards are not normalised. */
export interface StoredTransition extends Transition {
  observation: SpaceValue;
  action: SpaceValue;
  nextObservation: SpaceValue;
  truncated: boolean;
  /** The action as the networks see it: a choice counts from 0, and a Box runs from −1 to 1. */
  scaledAction: Float32Array;
}

/** The transitions that an off-policy model learns from, oldest first. */
export class ReplayBuffer implements Iterable<StoredTransition> {
  readonly #replay: Replay;
  readonly #random: Random;
  #reader: TransitionReader | undefined;

  /** A model makes its own: use `model.replayBuffer`. */
  constructor(replay: Replay, random: Random) {
    this.#replay = replay;
    this.#random = random;
  }

  get size(): number {
    return this.#replay.ring.size;
  }

  /** The model's `bufferSize`. */
  get capacity(): number {
    return this.#replay.owner.capacity();
  }

  /**
   * Stores a transition, such as a demonstration, without counting a timestep. It continues the
   * episode of the last one with its `envIndex` if it starts from the observation that one led to.
   * A normaliser that is training takes it in, unless it has done so already.
   */
  add(transition: Transition): void {
    const { ring, owner, statistics } = this.#replay;
    if (this.#reader?.layout !== ring.layout) this.#reader = new TransitionReader(ring.layout);
    const { normalizer } = owner.preprocessing();
    const entry = this.#reader.read(transition, normalizer?.options.normObs === true);
    const isNew = !!normalizer && traceTransition(transition, entry, owner);
    if (isNew) statistics.check(entry);
    // The envs of learn() are the streams from 0 upwards.
    const stream = -1 - (transition.envIndex ?? 0);
    if (!ring.leadsTo(stream, entry.observations, 0)) ring.cut(stream);
    ring.add(stream, entry);
    statistics.add(ring, stream, entry, isNew);
  }

  /** A copy of one transition. 0 is the oldest, and −1 the newest. */
  at(index: number): StoredTransition {
    const { ring } = this.#replay;
    if (!Number.isInteger(index) || index < -ring.size || index >= ring.size) {
      throw new OptionError(
        `The replay buffer has no transition ${inspect(index)}: its ${ring.size} are numbered from 0.`,
      );
    }
    const serial = (index < 0 ? ring.added : ring.oldest) + index;
    const slot = ring.slotOf(serial);
    const { observationSpace, actionSpace } = ring.layout;
    const observations = new Batch(observationSpace, 2);
    const sides = [BEFORE, AFTER];
    for (const side of sides) ring.readObservation(serial, side, observations.columns, side);
    const scaledAction = ring.actions.slice(slot * ring.actionSize, (slot + 1) * ring.actionSize);
    const action = new Batch(actionSpace, 1);
    fromStoredAction(scaledAction, action);
    const mask = (side: number): Uint8Array => {
      const flags = new Uint8Array(maskLength(actionSpace));
      ring.readMask(serial, side, flags, 0, flags.length);
      return flags;
    };
    return {
      observation: observations.at(BEFORE),
      action: action.at(0),
      scaledAction,
      reward: ring.rewards[slot],
      nextObservation: observations.at(AFTER),
      terminated: (ring.flags[slot] & TERMINATED) !== 0,
      truncated: (ring.flags[slot] & TRUNCATED) !== 0,
      ...(ring.hasMasks && { actionMask: mask(BEFORE), nextActionMask: mask(AFTER) }),
    };
  }

  /** Copies of `count` transitions, drawn uniformly. It does not disturb training's own draws. */
  sample(count: number): StoredTransition[] {
    checkOption("sample", "count", count, WHOLE);
    const { size } = this;
    if (size === 0) throw new UsageError("The replay buffer is empty. Add transitions first.");
    return Array.from({ length: count }, () => this.at(this.#random.integer(size)));
  }

  *[Symbol.iterator](): Iterator<StoredTransition> {
    for (let index = 0, { size } = this; index < size; index++) yield this.at(index);
  }

  clear(): void {
    this.#replay.replace(undefined);
    this.#replay.logged = undefined;
    this.#replay.statistics.restart();
  }

  /** Writes the buffer as it is at the moment of the call, and returns the path. */
  save(path: string | URL): Promise<string> {
    const replayBuffer = this.#replay.ring.getState();
    return writeCheckpoint(path, { ...this.#spaces(), replayBuffer });
  }

  /**
   * Replaces the transitions with those of a saved buffer or a saved model, the newest ones if there
   * are too many. Episodes that were running when it was saved count as truncated.
   */
  async load(source: string | URL | Uint8Array): Promise<void> {
    const saved = new SavedState(await readCheckpoint(source));
    if (!saved.has("replayBuffer")) {
      throw new CheckpointError(
        "The file holds no replay buffer. Use one from replayBuffer.save(), or an off-policy model " +
          "that was saved without { replayBuffer: false }.",
      );
    }
    const describe = (spaces: Record<string, unknown>): string => {
      const { space, stack } = Object(spaces.preprocessing) as Record<string, unknown>;
      return JSON.stringify({ observations: space, stack, actions: spaces.actionSpace });
    };
    const theirs = describe(Object.fromEntries(saved.keys.map((key) => [key, saved.raw(key)])));
    if (theirs !== describe(this.#spaces())) {
      const { owner } = this.#replay;
      throw new CheckpointError(
        `The saved transitions are from other spaces or another frame stack than this model's: ` +
          `${owner.preprocessing().inputSpace.toString()} and ${owner.actionSpace.toString()}. ` +
          `Load them into a model of the env that they came from.`,
      );
    }
    this.#replay.replace(saved.raw("replayBuffer") as Serializable);
    this.#replay.logged = undefined;
    const { ring, statistics } = this.#replay;
    for (const stream of ring.streams) ring.cut(stream);
    statistics.restart();
    // A buffer that was saved beside its model has fed the statistics that the model came with.
    const [own, given] = [this.#spaces().preprocessing, saved.raw("preprocessing")].map(
      (part) => (part as { normalizer?: { statistics?: unknown } }).normalizer?.statistics,
    );
    if (!isDeepStrictEqual(own, given)) statistics.addAll(ring);
  }

  /** Under the keys that a model's checkpoint has them. */
  #spaces(): Record<string, Serializable> {
    const { owner } = this.#replay;
    return { preprocessing: owner.preprocessing().save(), actionSpace: owner.actionSpace.toJSON() };
  }
}
