import { EngineError, type Serializable } from "../../core/index.js";
import { usableCores } from "../../host/workers/core-share.js";
import { isUngated } from "../../host/workers/loading-gate.js";
import { canStart, createEngine, startEngine } from "../../compiler/create-engine.js";
import type { EngineChoice, Workload } from "../../compiler/create-engine.js";
import type { Engine } from "../../compiler/engine.js";
import type { SavedState } from "../storage/saved-state.js";
import type { ModelOptions } from "./model-options.js";

/** Starts a model's engines, and remembers which path its arithmetic has taken. */
export class ModelEngines {
  /** A BLAS rounds differently, so a loaded run that had none goes on without one. */
  avoidsBlas = false;
  /** So does each CPU engine, so under `"auto"` a loaded run keeps the one that trained it. */
  kept: "native" | "wasm" | undefined;
  #latest: { name: string; blas: string | undefined } | undefined;

  /** Starts an engine for what `build` makes, which then owns it. */
  async start<Result>(
    options: ModelOptions,
    workload: Workload | undefined,
    build: (engine: Engine) => Result,
  ): Promise<Result> {
    const { threads, blas } = options;
    const engine = await startEngine(this.#resolve(options.engine), {
      threads: threads ?? usableCores(),
      blas: blas && !this.avoidsBlas,
      workload,
    });
    try {
      const result = build(engine);
      // A GPU compiles and allocates for its first download, and must fail while we can fall back.
      if (engine.name === "webgpu") await engine.slot([]).download();
      this.#latest = engine;
      return result;
    } catch (error) {
      engine.dispose();
      // A GPU that nobody asked for must not stop a model, as its small buffers or memory can.
      const wasUnasked = options.engine === "auto" && engine.name === "webgpu";
      if (!wasUnasked || !(error instanceof EngineError)) throw error;
      return this.start(options, undefined, build);
    }
  }

  /** An engine for acting outside training. */
  forActing({ engine }: ModelOptions): Engine {
    // A pool of threads that serves predictions stops them freely, so they load no addon unasked.
    const isUnasked = engine === "auto" || engine === "webgpu";
    const choice = isUngated && isUnasked ? "wasm" : this.#resolve(engine);
    return createEngine(choice, { threads: 1, blas: false });
  }

  getState(): Serializable {
    return this.#latest && { name: this.#latest.name, blas: this.#latest.blas };
  }

  setState(saved: SavedState): void {
    const name = saved.text("name");
    const blas = saved.has("blas") ? saved.text("blas") : undefined;
    this.#latest = { name, blas };
    this.avoidsBlas = name === "wasm" && blas === undefined;
    this.kept = name === "native" || name === "wasm" ? name : undefined;
  }

  #resolve(choice: EngineChoice): EngineChoice {
    return choice === "auto" && this.kept && canStart(this.kept) ? this.kept : choice;
  }
}
