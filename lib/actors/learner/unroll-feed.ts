import type { TypedArray } from "../../../core/arrays.js";
import { readAll, type Slot, type tf } from "../../../compiler/index.js";
import { uploadAll } from "../../../compiler/transfer.js";
import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import { SingleBatchFeed, type FeedSetup, type Rows } from "../../data/data-source.js";
import { reportStd } from "../../data/rollout/rollout.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import { VERSION, type Unroll } from "../messages/unroll.js";
import type { ActorOptions } from "../options.js";
import { equalWeights } from "../../learner/row-weights.js";

/** Time-major rows: `nSteps + 1` for each env. The last step has only its input, to bootstrap from. */
export interface Unrolls extends Rows {
  readonly actions: tf.Tensor;
  /** Under the weights that the worker had. */
  readonly oldLogProbs: tf.Tensor;
  /** Where a time limit cut an episode, they include γ V(final observation). */
  readonly rewards: tf.Tensor;
  readonly dones: tf.Tensor;
}

/** Lays the unrolls of an update side by side, as one batch. */
export class UnrollFeed extends SingleBatchFeed<Unrolls> {
  readonly rolloutsPerUpdate: number;
  readonly #buffer: RolloutBuffer;
  readonly #outcomes: Readonly<Record<"rewards" | "dones", Slot>>;
  readonly #store: ParameterStore;
  readonly #filled: readonly Slot[];
  #policyLag = 0;

  /** `nEnvs` is the width of one unroll. */
  constructor({ engine, policy, store, nEnvs, masked, options }: FeedSetup<ActorOptions>) {
    const { nSteps, rolloutsPerUpdate = 1 } = options();
    const buffer = new RolloutBuffer(engine, policy, {
      nSteps: nSteps + 1,
      nEnvs: nEnvs * rolloutsPerUpdate,
      masked,
    });
    const outcomes = {
      rewards: engine.slot([buffer.size]),
      dones: engine.slot([buffer.size], "uint8"),
    };
    const { input, actions, oldLogProbs } = buffer.slots;
    super(
      (access) => ({
        ...readAll(access, { input, actions, oldLogProbs, ...outcomes }),
        weights: equalWeights(buffer.size),
      }),
      () => ({ ...buffer.evidence, rewards: outcomes.rewards.data }),
    );
    this.rolloutsPerUpdate = rolloutsPerUpdate;
    this.#buffer = buffer;
    this.#outcomes = outcomes;
    this.#store = store;
    const memory = Object.values(input.memory ?? {});
    this.#filled = [
      ...buffer.inputs.list,
      ...memory,
      actions,
      oldLogProbs,
      ...Object.values(outcomes),
    ];
  }

  /** Takes the next update's unroll number `place`. */
  add(unroll: Unroll, place: number): void {
    const { slots, inputs, nSteps } = this.#buffer;
    const count = this.rolloutsPerUpdate;
    const copy = (from: TypedArray, { data }: Slot, steps: number): void => {
      if (count === 1) return data.set(from);
      const size = from.length / steps;
      for (let step = 0; step < steps; step++) {
        data.set(from.subarray(step * size, (step + 1) * size), (step * count + place) * size);
      }
    };
    inputs.list.forEach((slot, i) => copy(unroll.inputs[i], slot, nSteps));
    if (slots.input.memory) {
      copy(unroll.state, slots.input.memory.state, 1);
      copy(unroll.episodeStarts, slots.input.memory.episodeStarts, nSteps);
    }
    copy(unroll.actions, slots.actions, nSteps - 1);
    copy(unroll.logProbs, slots.oldLogProbs, nSteps - 1);
    copy(unroll.rewards, this.#outcomes.rewards, nSteps - 1);
    copy(unroll.dones, this.#outcomes.dones, nSteps - 1);
    const lag = (this.#store.version - unroll.header[VERSION]) / count;
    this.#policyLag = (place === 0 ? 0 : this.#policyLag) + lag;
    if (place === count - 1) uploadAll(this.#filled);
  }

  report(metrics: Record<string, number>): void {
    metrics.policyLag = this.#policyLag;
    reportStd(this.#store, metrics);
  }
}
