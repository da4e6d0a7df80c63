import { isMaskable } from "../../core/acting/action-masks.js";
import type { NoiseRecipe } from "../../core/acting/noise.js";
import type { Playing } from "../../core/acting/player.js";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { startThread, type NodeWorker } from "../../host/workers/launch.js";
import { Rpc } from "../../host/workers/rpc.js";
import { Supervisor, WorkerEnded } from "../../host/workers/supervisor.js";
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

export interface EvaluatorMethods {
  evaluate(job: EvaluationJob): Promise<EvaluationResult>;
}

/** Evaluates saved copies of a model on a worker thread, one after another. */
export class BackgroundEvaluator {
  readonly #env: EvaluationJob["env"];
  readonly #graphs = new WeakMap<Model, object>();
  #thread: { supervisor: Supervisor<NodeWorker>; rpc: Rpc<EvaluatorMethods> } | undefined;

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
    if (this.#thread) return;
    // Only lib/ can load a model, so the worker is found by its path and not imported.
    const supervisor = new Supervisor(() => startThread("#dist/entries/evaluation-worker.js"));
    this.#thread = { supervisor, rpc: new Rpc(supervisor.handle.port) };
  }

  /** `bytes` are a saved copy of `model`. */
  async evaluate(
    model: Model,
    bytes: Uint8Array,
    options: EvaluationJob["options"],
  ): Promise<EvaluationResult> {
    const { supervisor, rpc } = this.#thread!;
    try {
      const job = {
        model: bytes,
        acting: this.#actingOf(model as TraceableModel),
        env: this.#env,
        options,
      };
      return await supervisor.wait(rpc.call("evaluate", job));
    } catch (cause) {
      const reason = `${cause instanceof WorkerEnded ? "its thread " : ""}${messageOf(cause)}`;
      throw new EnvError(`A background evaluation failed: ${reason}`, { cause });
    }
  }

  /** Ends the thread, and with it any evaluation that is still running. */
  async stop(): Promise<void> {
    const supervisor = this.#thread?.supervisor;
    this.#thread = undefined;
    supervisor?.kill();
    await supervisor?.ended;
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
