import { copyInto, sizeOf } from "../../core/index.js";
import type { ParameterSpec, Weights } from "../../policies/parameters.js";
import { tf, type Engine, type Slot } from "../../compiler/index.js";
import { countParameters, type ParameterStore } from "./parameter-store.js";

/**
 * Neighbouring parameters of a store (by default all) as one flat slot of an engine, so that a
 * gradient norm, an optimizer or a target update is a single loop.
 */
export class ParameterSlot {
  readonly specs: readonly ParameterSpec[];
  readonly slot: Slot<"float32">;
  /** Their part of the store. */
  readonly host: Float32Array;
  readonly #store: ParameterStore;
  #edits = -1;

  constructor(engine: Engine, store: ParameterStore, specs = store.specs) {
    const offset = countParameters(store.specs.slice(0, store.specs.indexOf(specs[0])));
    const size = countParameters(specs);
    this.specs = specs;
    this.slot = engine.slot([size]);
    this.#store = store;
    this.host = store.values.subarray(offset, offset + size);
  }

  /** Inside a program: the slot's tensor as named weights. It costs nothing once compiled. */
  unpack(flat: tf.Tensor): Weights {
    return unpackParameters(this.specs, flat);
  }

  /** Copies the store's values to the engine. */
  load(): void {
    copyInto(this.slot.data, this.host);
    this.slot.upload();
    this.#edits = this.#store.edits;
  }

  /** Loads the values if `setParameters` has changed them. */
  refresh(): void {
    if (this.#edits !== this.#store.edits) this.load();
  }

  /** After `slot.download()`: hands trained values to the store, unless it was edited meanwhile. */
  commit(): void {
    if (this.#edits !== this.#store.edits) return this.load();
    copyInto(this.host, this.slot.data);
    this.#store.version++;
  }
}

/** A tensor that is laid out as the parameters are, such as their gradient, by name. It may have rows of them. */
export function unpackParameters(specs: readonly ParameterSpec[], flat: tf.Tensor): Weights {
  const sizes = specs.map(({ shape }) => sizeOf(shape));
  const parts = tf.split(flat, sizes, flat.rank - 1);
  const rows = flat.shape.slice(0, -1);
  return Object.fromEntries(
    specs.map(({ name, shape }, i) => [name, parts[i].reshape([...rows, ...shape])]),
  );
}
