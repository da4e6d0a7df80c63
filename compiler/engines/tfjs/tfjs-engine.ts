import { tf } from "../../tf.js";
import { ARRAY_TYPES, sizeOf, type ArrayOf, type Shape } from "../../../core/arrays.js";
import { EngineError } from "../../../core/errors.js";
import { Engine } from "../../engine.js";
import type { Program, ProgramBody, Slot, SlotAccess, SlotDtype } from "../../engine.js";
import { withMendedTf } from "../../mending/mend.js";
import { tensorDtype } from "../../slot-trees.js";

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

  constructor() {
    super();
    if (Object.keys(tf.engine().registryFactory).length > 0) return;
    throw new EngineError(
      `engine: "tfjs" needs a backend of TF.js, which this bundle has left out. ` +
        `Add import "@tensorflow/tfjs-backend-cpu", or use engine: "auto".`,
    );
  }

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype?: Dtype): Slot<Dtype> {
    const slot = new TfjsSlot(shape, dtype ?? ("float32" as Dtype));
    this.#slots.push(slot);
    return slot;
  }

  override record(body: ProgramBody): Program {
    tf.dispose([...evaluate(body).values()]);
    return this.prepare(body);
  }

  protected prepare(body: ProgramBody): Program {
    return { run: () => evaluate(body).forEach((tensor, slot) => (slot.tensor = tensor)) };
  }

  dispose(): void {
    for (const slot of this.#slots.splice(0)) slot.tensor.dispose();
  }
}

/** What `body` writes. The caller owns the tensors. */
function evaluate(body: ProgramBody): Map<TfjsSlot, tf.Tensor> {
  const written = new Map<Slot, tf.Tensor>();
  const access: SlotAccess = {
    // Clones, so that a write cannot free what was read before it.
    read: (slot) => (written.get(slot) ?? (slot as TfjsSlot).tensor).clone(),
    write(slot, tensor) {
      const next = tf.keep(tf.cast(tensor, tensorDtype(slot.dtype)));
      written.get(slot)?.dispose();
      written.set(slot, next);
    },
  };
  try {
    withMendedTf(() => tf.tidy(() => body(access)));
  } catch (error) {
    tf.dispose([...written.values()]);
    throw error;
  }
  return written as Map<TfjsSlot, tf.Tensor>;
}
