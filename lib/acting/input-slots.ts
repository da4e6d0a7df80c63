import { copyInto, type Batch, type TypedArray } from "../../core/index.js";
import { slotDtype } from "../../core/acting/observation-fit.js";
import type { Spaces } from "../../policies/policy.js";
import type { Engine, Slot } from "../../compiler/engine.js";
import { maskLength } from "../../core/acting/action-masks.js";

/** Where a program finds a policy's input. Its tensors are a `PolicyInput`. */
export type InputSlots = {
  readonly observations: readonly Slot[];
  readonly actionMasks?: Slot;
  readonly memory?: MemorySlots;
};

export type MemorySlots = {
  readonly state: Slot<"float32">;
  readonly episodeStarts: Slot<"float32">;
};

/** What sets the size of a policy's input. */
export type InputShape = Spaces & { readonly stateSize?: number };

/** What one observation takes in slots. */
export function observationBytes({ observationSpace }: Spaces): number {
  return observationSpace.leaves.reduce(
    (bytes, { space }) => bytes + space.size * (slotDtype(space) === "uint8" ? 1 : 4),
    0,
  );
}

/** Slots for `rows` rows of a policy's input, which a recurrent one reads as `sequences`. */
export class PolicyInputs {
  readonly slots: InputSlots;
  /** The slots that `write` fills: the observation's leaves, then any masks. */
  readonly list: readonly Slot[];
  readonly #leafCount: number;

  constructor(engine: Engine, spaces: InputShape, rows: number, masked: boolean, sequences = rows) {
    const observations = spaces.observationSpace.leaves.map(({ space }) =>
      engine.slot([rows, space.size], slotDtype(space)),
    );
    const actionMasks = masked && engine.slot([rows, maskLength(spaces.actionSpace)], "uint8");
    const memory = spaces.stateSize && {
      state: engine.slot([sequences, spaces.stateSize]),
      episodeStarts: engine.slot([rows]),
    };
    this.slots = { observations, ...(actionMasks && { actionMasks }), ...(memory && { memory }) };
    this.list = actionMasks ? [...observations, actionMasks] : observations;
    this.#leafCount = observations.length;
  }

  /** Fills the slots, from their start, with `count` rows that begin at row `first`. */
  write(batch: Batch<unknown>, masks: Uint8Array | undefined, first: number, count: number): void {
    for (let i = 0; i < this.list.length; i++) {
      const slot = this.list[i];
      const source: TypedArray | undefined = i < this.#leafCount ? batch.columns[i] : masks;
      if (source === undefined) continue;
      const width = slot.shape[1];
      copyInto(
        slot.data,
        count === batch.size ? source : source.subarray(first * width, (first + count) * width),
      );
      slot.upload();
    }
  }
}
