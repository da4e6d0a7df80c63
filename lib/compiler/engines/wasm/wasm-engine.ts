import { ARRAY_TYPES, sizeOf } from "../../../../core/arrays.js";
import type { ArrayOf, Shape } from "../../../../core/arrays.js";
import { EngineError, UsageError } from "../../../../core/errors.js";
import { Engine } from "../../engine.js";
import type { Program, Slot, SlotDtype } from "../../engine.js";
import type { Node, View } from "../../graph/graph.js";
import { planMemory } from "../../passes/plan-memory.js";
import { schedule } from "../../passes/schedule.js";
import type { Signature } from "../../signature.js";
import { trace } from "../../trace/trace.js";
import { defineStep } from "./emit-step.js";
import { Heap } from "./heap.js";
import { PACKING_BYTES } from "./matmul.js";
import { ModuleBuilder } from "./module-builder.js";
import { bytesPer } from "./vector-access.js";

/** The host and the programs use the same memory, so there is nothing to transfer. */
class WasmSlot<Dtype extends SlotDtype> implements Slot<Dtype> {
  constructor(
    readonly shape: Shape,
    readonly dtype: Dtype,
    readonly data: ArrayOf[Dtype],
  ) {}

  upload(): void {}

  download(): undefined {}
}

/** Compiles each program to fused WebAssembly SIMD, which runs in one call. */
export class WasmEngine extends Engine {
  readonly name = "wasm";
  #heap: Heap | undefined = new Heap();
  readonly #slots = new WeakSet<Slot>();
  readonly #packingArea = this.#liveHeap().allocate(PACKING_BYTES);

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype = "float32" as Dtype): Slot<Dtype> {
    const slot = new WasmSlot(shape, dtype, this.#allocate(sizeOf(shape), dtype));
    this.#slots.add(slot);
    return slot;
  }

  dispose(): void {
    this.#heap = undefined;
  }

  protected prepare(signature: Signature): Program {
    if (![...signature.inputs, ...signature.outputs].every((slot) => this.#slots.has(slot))) {
      throw new EngineError("A program was given a slot of another engine. Copy its data instead.");
    }
    const heap = this.#liveHeap();
    const steps = schedule(trace(signature));
    const plan = planMemory(steps);
    const workspace = heap.allocate(plan.bytes);

    const constants = new Map<Node, Float32Array>();
    const startOf = (node: Node): number => {
      if (node.kind === "slot") return node.slot.data.byteOffset;
      if (node.kind !== "constant") return workspace + plan.offsets.get(node)!;
      if (!constants.has(node)) {
        constants.set(node, this.#allocate(node.size, "float32"));
        constants.get(node)!.set(node.data);
      }
      return constants.get(node)!.byteOffset;
    };
    const addressOf = ({ node, offset }: View): number =>
      startOf(node) + offset * bytesPer(node.dtype);

    const module = new ModuleBuilder();
    const calls = steps.map((step) => {
      const addresses = [...step.reads, ...step.writes].map(addressOf).concat(this.#packingArea);
      return `(call ${defineStep(module, step)}${addresses.map((at) => `(i32.const ${at})`).join("")})`;
    });
    return { run: module.instantiate(calls.join(""), heap.memory) };
  }

  #allocate<Dtype extends SlotDtype>(length: number, dtype: Dtype): ArrayOf[Dtype] {
    const heap = this.#liveHeap();
    const address = heap.allocate(length * bytesPer(dtype));
    return new ARRAY_TYPES[dtype](heap.memory.buffer, address, length) as ArrayOf[Dtype];
  }

  #liveHeap(): Heap {
    if (!this.#heap) throw new UsageError("This engine has been disposed of. Create a new one.");
    return this.#heap;
  }
}
