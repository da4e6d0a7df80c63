import { isMaskable } from "../../core/acting/action-masks.js";
import type { NoiseRecipe } from "../../core/acting/noise.js";
import type { Playing } from "../../core/acting/player.js";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { startTaskThread, type TaskThread } from "../../host/workers/task-thread.js";
import { checkNotInWorker } from "../../host/workers/worker-mark.js";
import { resolveSource, recipeOf, type EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { resolveWrappers } from "../../vec-env/wrappers/env/apply-wrappers.js";
import type { Model } from "../model.js";
import type { EvaluateOptions, EvaluationResult } from "./evaluate-policy.js";
import type { PlayEnv } from "./play.js";

/** How a model acts, as plain data. A thread cannot be sent the class of a user's algorithm. */
export interface ActingGraph {
  /** Its `inferenceGraph`, which samples and takes masks where they can apply. */
  graph: object;
  noise: NoiseRecipe;
  stateSize: number;
  usesMasks: boolean;
  engine: unknown;
}

/** What the worker is sent. */
export interface EvaluationJob {
  model: Uint8Array;
  acting: ActingGraph;
  env: EnvRecipe;
  options: Omit<EvaluateOptions, "signal">;
}

/** The public members of every model that an `ActingGraph` is made from. */
type TraceableModel = Model & {
  readonly playing: Playing;
  inferenceGraph(options: { samples: boolean; masked: boolean }): object;
};

/** Evaluates saved copies of a model on a worker thread, one after another. */
export class BackgroundEvaluator {
  readonly #env: EvaluationJob["env"];
  readonly #graphs = new WeakMap<Model, object>();
  #thread: TaskThread<EvaluationJob, EvaluationResult> | undefined;

  constructor(env: PlayEnv) {
    checkNotInWorker("background EvalCallback");
    const recipe = recipeOf(env);
    const source = recipe && resolveSource(recipe.source);
    const wrappers = resolveWrappers(recipe?.wrappers ?? []);
    if (source === undefined || [source, ...wrappers].some((part) => typeof part === "function")) {
      throw new OptionError(
        `A background evaluation makes its env on another thread, so it cannot take an env ` +
          `object or a function. Give EvalCallback a built-in id or { module: "./my-env.js" }.`,
      );
    }
    this.#env = { ...recipe, source, wrappers };
  }

  /** Starts the thread, which loads the library while training begins. */
  async start(): Promise<void> {
    // Only lib/ can load a model, so the worker is found by its path and not imported.
    this.#thread ??= await startTaskThread("#dist/entries/evaluation-worker.js");
  }

  /** `bytes` are a saved copy of `model`. */
  async evaluate(
    model: Model,
    bytes: Uint8Array,
    options: EvaluationJob["options"],
  ): Promise<EvaluationResult> {
    try {
      const job = {
        model: bytes,
        acting: this.#actingOf(model as TraceableModel),
        env: this.#env,
        options,
      };
      return await this.#thread!.run(job);
    } catch (cause) {
      throw new EnvError(`A background evaluation failed: ${messageOf(cause)}`, { cause });
    }
  }

  /** Ends the thread, and with it any evaluation that is still running. */
  async stop(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    await thread?.stop();
  }

  #actingOf(model: TraceableModel): ActingGraph {
    const masked = isMaskable(model.actionSpace);
    const graph = this.#graphs.get(model) ?? model.inferenceGraph({ samples: true, masked });
    this.#graphs.set(model, graph);
    const {
      noise: { size, normal, isHeld, rate },
      stateSize,
    } = model.playing.policy;
    const [usesMasks, { engine }] = [model.playing.usesMasks(), model.options];
    return { graph, noise: { size, normal, isHeld, rate }, stateSize, usesMasks, engine };
  }
}
