import type { TypedArray } from "../../../core/arrays.js";
import type { Random } from "../../../core/random.js";
import type { Policy } from "../../../policies/policy.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import type { InputSlots } from "../../acting/input-slots.js";
import type { Engine, Slot } from "../../../compiler/engine.js";
import type { Replay } from "./replay.js";
import { NONE, TERMINATED } from "./transition-ring.js";
import type { TransitionRing } from "./transition-ring.js";

export interface SamplerOptions {
  readonly batchSize: number;
  readonly gamma: number;
  readonly nSteps: number;
  readonly prioritizedReplay: boolean;
  readonly prioritizedReplayAlpha: number;
  readonly prioritizedReplayBeta0: number;
  readonly prioritizedReplayEps: number;
}

export interface SamplerSetup<Options = SamplerOptions> {
  readonly engine: Engine;
  readonly policy: Policy;
  readonly replay: Replay;
  readonly random: Random;
  readonly masked: boolean;
  readonly options: () => Options;
}

/** What every loss reads, a row for each transition. The target is `reward + discount · value`. */
export type StepSlots = {
  /** Choices count from 0, and a Box runs from −1 to 1. */
  readonly actions: Slot<"float32">;
  /** The discounted sum over up to `nSteps` steps. */
  readonly rewards: Slot<"float32">;
  /** γ to the power of those steps, or 0 if the episode terminated. */
  readonly discounts: Slot<"float32">;
  /** The share of each row in the loss. They are 1 under uniform replay. */
  readonly weights: Slot<"float32">;
};

/** For each row, the transitions that its return covers. */
export interface Windows {
  /** `[rows, nSteps]`, as are the rewards. */
  readonly serials: Float64Array;
  readonly rewards: Float32Array;
  readonly lengths: Int32Array;
}

/** A share of each draw that is only of the transitions from a serial number on. */
export interface Favoured {
  readonly from: number;
  readonly share: number;
}

/** Draws transitions from a replay buffer into the slots of a gradient step. */
export abstract class Sampler {
  abstract readonly slots: StepSlots & {
    readonly input: InputSlots;
    readonly nextInput?: InputSlots;
  };
  /** For the gradient step to write: the size of each row's TD error. */
  readonly errors: Slot<"float32">;
  protected readonly setup: SamplerSetup;
  protected readonly steps: StepSlots;
  /** The ring of the latest draw, and the transition and importance weight of each of its picks. */
  protected ring!: TransitionRing;
  protected readonly picks: Float64Array;
  protected readonly importance: Float32Array;
  protected readonly windows: Windows;
  protected readonly nSteps: number;
  readonly #pickedSlots: Uint32Array;
  readonly #prefetched = new Float64Array(1);

  constructor(setup: SamplerSetup, rows: number) {
    const { engine, policy } = setup;
    const { batchSize, nSteps } = setup.options();
    this.setup = setup;
    this.nSteps = nSteps;
    this.errors = engine.slot([rows]);
    this.steps = {
      actions: engine.slot([rows, actionSize(policy.actionSpace)]),
      rewards: engine.slot([rows]),
      discounts: engine.slot([rows]),
      weights: engine.slot([rows]),
    };
    this.picks = new Float64Array(batchSize);
    this.#pickedSlots = new Uint32Array(batchSize);
    this.importance = new Float32Array(batchSize).fill(1);
    this.windows = {
      serials: new Float64Array(rows * nSteps),
      rewards: new Float32Array(rows * nSteps),
      lengths: new Int32Array(rows),
    };
  }

  /** Fills and uploads the slots. The buffer must not be empty. */
  sample(progressRemaining: number, favoured?: Favoured): Awaitable<void> {
    const { replay, random, options } = this.setup;
    const ring = (this.ring = replay.ring);
    const { picks } = this;
    if (options().prioritizedReplay) this.#pickByPriority(progressRemaining);
    else for (let i = 0; i < picks.length; i++) picks[i] = ring.oldest + random.integer(ring.size);
    if (favoured) this.#favour(favoured);
    this.#prefetched[0] = ring.prefetch(picks);
    return this.gather();
  }

  /** Once `errors` is downloaded: gives the transitions of the latest draw their new priorities. */
  reprioritize(): void {
    const { prioritizedReplayAlpha: alpha, prioritizedReplayEps: eps } = this.setup.options();
    const { ring, picks } = this;
    for (let i = 0; i < picks.length; i++) {
      const error = this.errorOf(i);
      if (!Number.isFinite(error) || picks[i] < ring.oldest) continue;
      ring.priorities.set(ring.slotOf(picks[i]), (error + eps) ** alpha);
    }
  }

  /** What may have made the latest update diverge. Any of its draws may be to blame. */
  get evidence(): { rewards: Float32Array; observations: TypedArray[] } {
    const { rewards, input, nextInput } = this.slots;
    const { normalizer } = this.setup.replay.owner.preprocessing();
    const observations = [...input.observations, ...(nextInput?.observations ?? [])];
    return {
      rewards: normalizer?.options.normReward ? rewards.data : this.ring.rewards,
      observations: observations.map((slot) => slot.data),
    };
  }

  protected abstract gather(): Awaitable<void>;

  protected abstract errorOf(pick: number): number;

  /** Starts a row with the action and the window of a transition. Returns the window's last one. */
  protected openRow(row: number, serial: number): number {
    const { ring, nSteps, windows } = this;
    const actions = this.steps.actions.data;
    for (let i = 0, size = ring.actionSize, from = ring.slotOf(serial) * size; i < size; i++) {
      actions[row * size + i] = ring.actions[from + i];
    }
    for (let step = 0; ; step++) {
      windows.serials[row * nSteps + step] = serial;
      windows.rewards[row * nSteps + step] = ring.rewards[ring.slotOf(serial)];
      const next = step + 1 < nSteps ? ring.next(serial) : NONE;
      if (next !== NONE) {
        serial = next;
        continue;
      }
      windows.lengths[row] = step + 1;
      this.steps.discounts.data[row] = ring.flags[ring.slotOf(serial)] & TERMINATED ? 0 : 1;
      return serial;
    }
  }

  /** Sums the rewards of every row's window, and uploads the `StepSlots`. */
  protected closeRows(): void {
    const { nSteps, windows } = this;
    const { actions, rewards, discounts, weights } = this.steps;
    const { gamma } = this.setup.options();
    const { normalizer } = this.setup.replay.owner.preprocessing();
    for (let row = 0; row < windows.lengths.length; row++) {
      let sum = 0;
      let discount = 1;
      for (let step = 0; step < windows.lengths[row]; step++, discount *= gamma) {
        const reward = windows.rewards[row * nSteps + step];
        sum += discount * (normalizer ? normalizer.normalizeReward(reward) : reward);
      }
      rewards.data[row] = sum;
      discounts.data[row] *= discount;
    }
    actions.upload();
    rewards.upload();
    discounts.upload();
    weights.upload();
  }

  /** Priorities favour new transitions of themselves, so only a whole draw is taken from them. */
  #favour({ from, share }: Favoured): void {
    const { ring, picks, setup } = this;
    if (from >= ring.added || (share < 1 && setup.options().prioritizedReplay)) return;
    const first = Math.max(from, ring.oldest);
    for (let i = 0; i < share * picks.length; i++) {
      picks[i] = first + setup.random.integer(ring.added - first);
      this.importance[i] = 1;
    }
  }

  /** One pick from each equal share of the total priority (Schaul et al. 2016, sections 3.3 and 3.4). */
  #pickByPriority(progressRemaining: number): void {
    const { ring, picks, importance } = this;
    const { priorities } = ring;
    // A run may outlast its schedules.
    const remaining = Math.max(0, progressRemaining);
    const beta = 1 - (1 - this.setup.options().prioritizedReplayBeta0) * remaining;
    const share = priorities.total / picks.length;
    const slots = this.#pickedSlots;
    for (let i = 0; i < picks.length; i++) picks[i] = (i + this.setup.random.uniform()) * share;
    priorities.find(picks, slots);
    let lowest = Infinity;
    for (let i = 0; i < picks.length; i++) {
      picks[i] = ring.serialOf(slots[i]);
      lowest = Math.min(lowest, priorities.get(slots[i]));
    }
    for (let i = 0; i < picks.length; i++)
      importance[i] = (lowest / priorities.get(slots[i])) ** beta;
  }
}
