import type { tf } from "./tf.js";
import type { ArrayOf, Shape } from "../core/arrays.js";
import { bodyOf } from "./slot-trees.js";

export type EngineName = "native" | "wasm" | "webgpu" | "tfjs";

/** TF.js has no uint8, so a program sees such a slot as float32 values from 0 to 255. */
export type SlotDtype = "float32" | "int32" | "uint8";

/**
 * A tensor that lives in an engine and starts as zeros. Inputs, outputs, parameters and optimizer
 * state are all slots, and any number of programs can share one.
 */
export interface Slot<Dtype extends SlotDtype = SlotDtype> {
  readonly shape: Shape;
  readonly dtype: Dtype;
  /** The host's side, always the same array. On the CPU it is the engine's own memory. */
  readonly data: ArrayOf[Dtype];
  /** Call after changing `data`, before a program reads the slot. */
  upload(): void;
  /**
   * Call after a program wrote the slot, before reading `data`. An engine that queues its runs
   * returns a promise; the others return nothing, so that hot loops need not await.
   */
  download(): Promise<void> | undefined;
}

/** Slots by name, nested as deeply as is convenient. */
export type Slots = { readonly [name: string]: Slot | Slots } | readonly (Slot | Slots)[];

/** The same structure, with a tensor for each slot. */
export type Tensors<Tree> = Tree extends Slot
  ? tf.Tensor
  : { readonly [Name in keyof Tree]: Tensors<Tree[Name]> };

/** Inside a program: the values of slots. A read sees what the program has written before it. */
export interface SlotAccess {
  readonly read: (slot: Slot) => tf.Tensor;
  readonly write: (slot: Slot, value: tf.Tensor) => void;
}

/** What a program does. It may be called only once, to trace it, so all that changes between runs must be a slot. */
export type ProgramBody = (access: SlotAccess) => void;

export interface Program {
  /** Runs once, or queues a run. Allocates nothing on a compiled engine. */
  run(this: void): void;
}

/** Runs TF.js functions on slots. Algorithms never know which engine they have. */
export abstract class Engine {
  abstract readonly name: EngineName;
  /** Describes the system BLAS, once a program uses one. */
  blas: string | undefined;

  abstract slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype?: Dtype): Slot<Dtype>;

  /**
   * Prepares a program that computes `outputs` from `inputs`. A slot in both is updated in place.
   * To gate a step on a condition, return `tf.where(condition, updated, current)`.
   */
  compile<Inputs extends Slots, Outputs extends Slots>(
    inputs: Inputs,
    outputs: Outputs,
    compute: NoInfer<(inputs: Tensors<Inputs>) => Tensors<Outputs>>,
  ): Program {
    return this.prepare(bodyOf(inputs, outputs, compute));
  }

  /** Prepares a program that picks its slots as it goes, and may make them. `body` has been called by the end. */
  record(body: ProgramBody): Program {
    return this.prepare(body);
  }

  /** Frees every slot and program. Their arrays may then become another engine's. */
  abstract dispose(): void;

  protected abstract prepare(body: ProgramBody): Program;
}
