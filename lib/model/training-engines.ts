import type { Serializable } from "../../core/serializable.js";
import { startEngine } from "../compiler/create-engine.js";
import type { Workload } from "../compiler/create-engine.js";
import type { Engine } from "../compiler/engine.js";
import type { SavedState } from "../training/saved-state.js";
import type { ModelOptions } from "./model-options.js";

/** Starts a model's training engines, and remembers which path its arithmetic has taken. */
export class TrainingEngines {
  /** A BLAS rounds differently, so a loaded run that had none goes on without one. */
  avoidsBlas = false;
  #latest: { name: string; blas: string | undefined } | undefined;

  async start({ engine, threads, blas }: ModelOptions, workload: Workload): Promise<Engine> {
    const started = await startEngine(engine, {
      threads,
      blas: blas && !this.avoidsBlas,
      workload,
    });
    this.#latest = started;
    return started;
  }

  getState(): Serializable {
    return this.#latest && { name: this.#latest.name, blas: this.#latest.blas };
  }

  setState(saved: SavedState): void {
    const name = saved.text("name");
    const blas = saved.has("blas") ? saved.text("blas") : undefined;
    this.#latest = { name, blas };
    this.avoidsBlas = name === "wasm" && blas === undefined;
  }
}
