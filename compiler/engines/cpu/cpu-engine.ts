import { UsageError, sizeOf, type ArrayOf, type Shape } from "../../../core/index.js";
import { availableParallelism, sharesMemory } from "../../../host/platform.js";
import { Engine, type Program, type ProgramBody, type Slot, type SlotDtype } from "../../engine.js";
import type { Step } from "../../graph/steps.js";
import type { Module } from "../../kernels/ir.js";
import { ModuleBuilder } from "../../kernels/module.js";
import type { Target } from "../../kernels/target.js";
import { chunkWindows } from "../../passes/chunk-windows.js";
import { schedule } from "../../passes/schedule.js";
import { trace } from "../../trace/trace.js";
import type { Blas } from "../wasm/blas/find-blas.js";
import { compilePhases } from "./compile-phases.js";
import { Heap } from "./heap.js";
import { instantiate, type Code } from "./instantiate.js";
import { arrangeInPhases } from "./threads/phases.js";
import { MAX_PIECES, splitSteps } from "./threads/split-step.js";
import { Team } from "./threads/team.js";
import { ThreadedProgram } from "./threads/threaded-program.js";

/** More would find no piece of a step to take. */
export const MAX_THREADS = MAX_PIECES;

export interface CpuOptions {
  /** The most threads to use, the caller's included. Defaults to one per core. Never changes results. */
  threads?: number | null;
  /** Whether wasm uses a system BLAS, if there is one. Its sums round differently. Defaults to true. */
  blas?: boolean;
}

/** The host and the programs use the same memory, so there is nothing to transfer. */
class HeapSlot<Dtype extends SlotDtype> implements Slot<Dtype> {
  constructor(
    readonly shape: Shape,
    readonly dtype: Dtype,
    readonly data: ArrayOf[Dtype],
  ) {}

  upload(): void {}

  download(): undefined {}
}

/** Compiles each program to fused vector code, and shares it between threads where they pay. */
export abstract class CpuEngine extends Engine {
  readonly #threads: number;
  readonly #slots = new WeakSet<Slot>();
  #live: { heap: Heap; team: Team } | undefined = { heap: new Heap(), team: new Team() };

  constructor(
    protected readonly target: Target,
    { threads }: CpuOptions,
  ) {
    super();
    this.#threads = sharesMemory ? Math.min(threads ?? availableParallelism(), MAX_THREADS) : 1;
  }

  slot<Dtype extends SlotDtype = "float32">(shape: Shape, dtype = "float32" as Dtype): Slot<Dtype> {
    const slot = new HeapSlot(shape, dtype, this.#parts().heap.array(sizeOf(shape), dtype));
    this.#slots.add(slot);
    return slot;
  }

  dispose(): void {
    this.#live?.team.dismiss();
    this.#live?.heap.release();
    this.#live = undefined;
  }

  protected prepare(body: ProgramBody): Program {
    const graph = trace(body, (slot) => this.#slots.has(slot));
    const { heap, team } = this.#parts();
    const steps = splitSteps(schedule(chunkWindows(graph, this.target)), this.target);
    const library = this.libraryFor?.(steps);
    const threads = library?.isThreadSafe === false ? 1 : this.#threads;
    const phases = arrangeInPhases(steps, threads, this.target);
    const module = new ModuleBuilder(this.target);
    compilePhases(module, phases, heap, library !== undefined);
    const compiled = { ...this.link(module, heap.memory, library), memory: heap.memory };
    const tasks = instantiate(compiled);
    const widths = phases.map((phase) => phase.length);
    const program =
      tasks.length === 1 ? { run: tasks[0] } : new ThreadedProgram(team, compiled, tasks, widths);
    return {
      run: () => {
        // Its code is gone with the engine, and its memory may be another's.
        this.#parts();
        program.run();
      },
    };
  }

  /** The BLAS that is to take the large products of these steps, if any is. */
  protected libraryFor?(steps: readonly Step[]): Blas | undefined;

  /** Turns kernels into code that works on `memory`. */
  protected abstract link(module: Module, memory: WebAssembly.Memory, library?: Blas): Code;

  #parts(): { heap: Heap; team: Team } {
    if (!this.#live) throw new UsageError("This engine has been disposed of. Create a new one.");
    return this.#live;
  }
}
