import type { SlotAccess } from "../../../compiler/engine.js";
import { readAll } from "../../../compiler/slot-trees.js";
import { tf } from "../../../compiler/tf.js";
import { stopGradient } from "../../../policies/ops.js";
import type { PolicyInput } from "../../../policies/policy.js";
import { inTraining } from "../../../policies/training-mode.js";
import type { SequenceSlots } from "../../buffers/replay/sequence-sampler.js";
import type { TransitionSlots } from "../../buffers/replay/transition-sampler.js";
import type { Rows } from "../data-source.js";

type Evaluate = <Output extends object>(network: (input: PolicyInput) => Output) => Output;

/** Transitions from a replay buffer. A row's target is `reward + discount · value(next)`. */
export interface ReplayBatch extends Rows {
  /** `[rows, action size]`. Choices count from 0, and a Box runs from −1 to 1. */
  readonly actions: tf.Tensor;
  /** `[rows]`: the discounted sum over up to `nSteps` steps. */
  readonly rewards: tf.Tensor;
  /** `[rows]`: γ to the power of those steps, or 0 if the episode terminated. */
  readonly discounts: tf.Tensor;
  /** The observations after those steps. */
  readonly nextInput: PolicyInput;
  /** Whether they are from `learnOffline`, where no action can be tried. A step is traced for each case. */
  readonly isOffline: boolean;
  /** What a network gives for `input`. A recurrent one is led through the steps before it. */
  readonly now: Evaluate;
  /** The same for `nextInput`. */
  readonly next: Evaluate;
}

type Drawn = Omit<ReplayBatch, "isOffline">;

export function readTransitions(access: SlotAccess, slots: TransitionSlots): Drawn {
  const batch = readAll(access, slots);
  return {
    ...batch,
    now: (network) => network(batch.input),
    next: (network) => network(batch.nextInput),
  };
}

/** Next observations are later steps of the same sequences. The compiler runs equal passes once. */
export function readSequences(access: SlotAccess, slots: SequenceSlots): Drawn {
  const { burnIn, input, nextRows, ...steps } = readAll(access, slots);
  const first = (all: tf.Tensor): tf.Tensor => all.slice(0, nextRows.size);
  const later = (all: tf.Tensor): tf.Tensor => tf.gather(all, nextRows);
  const inputAt = (pick: typeof first): PolicyInput => ({
    observations: input.observations.map(pick),
    actionMasks: input.actionMasks && pick(input.actionMasks),
  });
  const evaluateAt =
    (pick: typeof first): Evaluate =>
    (network) => {
      // The burn-in only warms the state up: no gradient flows into it, and no layer learns from it.
      const warm = burnIn && (inTraining({}, () => network(burnIn)).result as { state: tf.Tensor });
      const memory = {
        ...input.memory!,
        state: warm ? stopGradient(warm.state) : input.memory!.state,
      };
      const outputs: [string, unknown][] = Object.entries(network({ ...input, memory }));
      const picked = outputs.map(([name, x]) => [
        name,
        x instanceof tf.Tensor && name !== "state" ? pick(x as tf.Tensor) : x,
      ]);
      return Object.fromEntries(picked) as ReturnType<typeof network>;
    };
  return {
    ...steps,
    input: inputAt(first),
    nextInput: inputAt(later),
    now: evaluateAt(first),
    next: evaluateAt(later),
  };
}
