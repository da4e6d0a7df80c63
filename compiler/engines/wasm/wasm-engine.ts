import { availableParallelism } from "node:os";
import { sizeOf } from "../../../core/arrays.js";
import type { ArrayOf, Shape } from "../../../core/arrays.js";
import { EngineError, UsageError } from "../../../core/errors.js";
import { Engine } from "../../engine.js";
import type { Program, Slot, SlotDtype } from "../../engine.js";
import { chunkWindows } from "../../passes/chunk-windows.js";
import { schedule } from "../../passes/schedule.js";
import type { Signature } from "../../signature.js";
import { trace } from "../../trace/trace.js";
import { findBlas } from "./blas/find-blas.js";
import { compilePhases } from "./compile-phases.js";
import { Heap } from "./heap.js";
import { instantiate } from "./instantiate.js";
import { suitsBlas } from "./products/sgemm.js";
import { arrangeInPhases } from "./threads/phases.js";
import { MAX_PIECES, splitSteps } from "./threads/split-step.js";
import { Team } from "./threads/team.js";
import { ThreadedProgram } from "./threads/threaded-program.js";

/** More would find no piece of a step to take. */
export const MAX_THREADS = MAX_PIECES;

export interface WasmOptions {
  /** The most threads to use, the caller's included. Defaults to one per core. Never changes results. */
  threads?: number | null;
  /** Whether to use a system BLAS, if there is one. Its sums round differently. Defaults to true. */
  blas?: boolean;
}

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

/** Compiles each program to fused WebAssembly SIMD, with threads and a BLAS where they pay. */
export class WasmEngine extends Engine {
  readonly name = "wasm";
  readonly #threads: number;
  readonly #wantsBlas: boolean;
  readonly #slots = new WeakSet<Slot>();
  #live: { heap: Heap; team: Team } | undefined = { heap: new Heap(), team: new Team() };

  constructor({ threads, blas = true }: WasmOptions = {}) {
    super();
    this.#threads = Math.min(threads ?? availableParallelism(), MAX_THREADS);
    this.#wantsBlas = blas;
  }

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype = "float32" as Dtype): Slot<Dtype> {
    const slot = new WasmSlot(shape, dtype, this.#parts().heap.array(sizeOf(shape), dtype));
    this.#slots.add(slot);
    return slot;
  }

  dispose(): void {
    this.#live?.team.dismiss();
    this.#live?.heap.release();
    this.#live = undefined;
  }

  protected prepare(signature: Signature): Program {
    if (![...signature.inputs, ...signature.outputs].every((slot) => this.#slots.has(slot))) {
      throw new EngineError("A program was given a slot of another engine. Copy its data instead.");
    }
    const { heap, team } = this.#parts();
    const steps = splitSteps(schedule(chunkWindows(trace(signature))));
    const needsBlas = steps.some((step) => step.kind === "matmul" && suitsBlas(step.reads));
    const blas = this.#wantsBlas && needsBlas ? findBlas().blas : undefined;
    this.blas ??= blas?.description;
    const phases = arrangeInPhases(steps, blas?.isThreadSafe === false ? 1 : this.#threads);

    const module = compilePhases(phases, heap, blas !== undefined);
    const program = { module, memory: heap.memory, blasPath: blas?.path };
    const tasks = instantiate(program);
    if (tasks.length === 1) return { run: tasks[0] };
    return new ThreadedProgram(
      team,
      program,
      tasks,
      phases.map((phase) => phase.length),
    );
  }

  #parts(): { heap: Heap; team: Team } {
    if (!this.#live) throw new UsageError("This engine has been disposed of. Create a new one.");
    return this.#live;
  }
}
