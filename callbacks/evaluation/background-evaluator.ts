import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { startThread } from "../../host/workers/launch.js";
import type { NodeWorker } from "../../host/workers/launch.js";
import { Rpc } from "../../host/workers/rpc.js";
import { Supervisor, WorkerEnded } from "../../host/workers/supervisor.js";
import { checkNotInWorker } from "../../host/workers/worker-mark.js";
import { resolveSource } from "../../vec-env/sources/env-recipe.js";
import type { EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { resolveWrappers } from "../../vec-env/wrappers/env/apply-wrappers.js";
import type { EvaluateOptions, EvaluationResult } from "./evaluate-policy.js";
import { recipeOf } from "../../vec-env/sources/env-recipe.js";
import type { PlayEnv } from "./play.js";

/** What the worker is sent. */
export interface EvaluationJob {
  model: Uint8Array;
  env: EnvRecipe;
  options: Omit<EvaluateOptions, "signal">;
}

export interface EvaluatorMethods {
  evaluate(job: EvaluationJob): Promise<EvaluationResult>;
}

/** Evaluates saved copies of a model on a worker thread, one after another. */
export class BackgroundEvaluator {
  readonly #env: EvaluationJob["env"];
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

  async evaluate(model: Uint8Array, options: EvaluationJob["options"]): Promise<EvaluationResult> {
    const { supervisor, rpc } = this.#thread!;
    try {
      return await supervisor.wait(rpc.call("evaluate", { model, env: this.#env, options }));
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
}
