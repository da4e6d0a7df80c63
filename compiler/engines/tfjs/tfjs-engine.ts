import { tf } from "../../tf.js";
import { ARRAY_TYPES, sizeOf } from "../../../core/arrays.js";
import type { ArrayOf, Shape } from "../../../core/arrays.js";
import { Engine } from "../../engine.js";
import type { Program, Slot, SlotDtype } from "../../engine.js";
import { withMendedTf } from "../../mending/mend.js";
import { tensorDtype } from "../../signature.js";
import type { Signature } from "../../signature.js";

class TfjsSlot<Dtype extends SlotDtype = SlotDtype> implements Slot<Dtype> {
  readonly data: ArrayOf[Dtype];
  #tensor: tf.Tensor | undefined;

  constructor(
    readonly shape: Shape,
    readonly dtype: Dtype,
  ) {
    this.data = new ARRAY_TYPES[dtype](sizeOf(shape)) as ArrayOf[Dtype];
    this.upload();
  }

  get tensor(): tf.Tensor {
    return this.#tensor!;
  }

  set tensor(tensor: tf.Tensor) {
    this.#tensor?.dispose();
    this.#tensor = tf.keep(tensor);
  }

  upload(): void {
    const dtype = tensorDtype(this.dtype);
    // TF.js keeps the array that it is given.
    this.tensor = tf.tensor(new ARRAY_TYPES[dtype](this.data), [...this.shape], dtype);
  }

  download(): undefined {
    this.data.set(this.tensor.dataSync());
  }
}

/** Calls the function on every run, eagerly, on the active TF.js backend. */
export class TfjsEngine extends Engine {
  readonly name = "tfjs";
  readonly #slots: TfjsSlot[] = [];

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype?: Dtype): Slot<Dtype> {
    const slot = new TfjsSlot(shape, dtype ?? ("float32" as Dtype));
    this.#slots.push(slot);
    return slot;
  }

  protected prepare(signature: Signature): Program {
    const run = (): void => {
      const results = signature
        .compute(signature.inputs.map((slot) => (slot as TfjsSlot).tensor))
        // A cast is a new tensor even when the result is an input that is about to be replaced.
        .map((result, i) => tf.cast(result, tensorDtype(signature.outputs[i].dtype)));
      signature.outputs.forEach((slot, i) => ((slot as TfjsSlot).tensor = results[i]));
    };
    return { run: () => withMendedTf(() => tf.tidy(run)) };
  }

  dispose(): void {
    for (const slot of this.#slots.splice(0)) slot.tensor.dispose();
  }
}
