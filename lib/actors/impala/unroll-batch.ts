import type { TypedArray } from "../../../core/arrays.js";
import type { InputShape } from "../../acting/input-slots.js";
import { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { RolloutSlots } from "../../buffers/rollout-buffer.js";
import type { Engine, Slot } from "../../../compiler/engine.js";
import { uploadAll } from "../../../compiler/transfer.js";
import type { Unroll } from "../messages/unroll.js";

export type BatchSlots = RolloutSlots & {
  /** Where a time limit cut an episode, they include γ V(final observation). */
  readonly rewards: Slot<"float32">;
  readonly dones: Slot<"uint8">;
};

/** `count` unrolls side by side, as one rollout. Its last step has only inputs, to bootstrap from. */
export class UnrollBatch extends RolloutBuffer {
  declare readonly slots: BatchSlots;
  declare readonly rewards: Float32Array;
  readonly #count: number;
  readonly #filled: readonly Slot[];

  constructor(
    engine: Engine,
    policy: InputShape,
    {
      nSteps,
      width,
      count,
      masked,
    }: Record<"nSteps" | "width" | "count", number> & { masked: boolean },
  ) {
    super(engine, policy, { nSteps: nSteps + 1, nEnvs: width * count, masked });
    const [rewards, dones] = [engine.slot([this.size]), engine.slot([this.size], "uint8")];
    const { input, actions, oldLogProbs } = this.slots;
    this.slots = { ...this.slots, rewards, dones };
    this.rewards = rewards.data;
    this.#count = count;
    const memory = Object.values(input.memory ?? {});
    this.#filled = [...this.inputs.list, ...memory, actions, oldLogProbs, rewards, dones];
  }

  add(unroll: Unroll, place: number): void {
    const { input, actions, oldLogProbs, rewards, dones } = this.slots;
    const copy = (from: TypedArray, { data }: Slot, steps: number): void => {
      if (this.#count === 1) return data.set(from);
      const size = from.length / steps;
      for (let step = 0; step < steps; step++) {
        data.set(
          from.subarray(step * size, (step + 1) * size),
          (step * this.#count + place) * size,
        );
      }
    };
    this.inputs.list.forEach((slot, i) => copy(unroll.inputs[i], slot, this.nSteps));
    if (input.memory) {
      copy(unroll.state, input.memory.state, 1);
      copy(unroll.episodeStarts, input.memory.episodeStarts, this.nSteps);
    }
    copy(unroll.actions, actions, this.nSteps - 1);
    copy(unroll.logProbs, oldLogProbs, this.nSteps - 1);
    copy(unroll.rewards, rewards, this.nSteps - 1);
    copy(unroll.dones, dones, this.nSteps - 1);
    if (place === this.#count - 1) uploadAll(this.#filled);
  }
}
