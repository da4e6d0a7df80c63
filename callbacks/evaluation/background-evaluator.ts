import type { Tinypool } from "tinypool";
import { EnvError, OptionError, messageOf } from "../../core/errors.js";
import { entryPath } from "../../host/workers/entry-path.js";
import { behindGate } from "../../host/workers/loading-gate.js";
import type { Gate } from "../../host/workers/loading-gate.js";
import { checkNotInWorker } from "../../host/workers/worker-mark.js";
import { pathToFileURL, process } from "../../host/node.js";
import { resolveSource } from "../../vec-env/sources/env-recipe.js";
import type { EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { resolveWrappers } from "../../vec-env/wrappers/env/apply-wrappers.js";
import type { EvaluateOptions, EvaluationResult } from "./evaluate-policy.js";
import { recipeOf } from "./play.js";
import type { PlayEnv } from "./play.js";

/** What the worker is sent. */
export interface EvaluationJob {
  model: Uint8Array;
  env: EnvRecipe;
  options: Omit<EvaluateOptions, "signal">;
}

/** Evaluates saved copies of a model on a worker thread, one after another. */
export class BackgroundEvaluator {
  readonly #env: EvaluationJob["env"];
  #pool: Tinypool | undefined;
  #gate: Gate | undefined;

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
    const { Tinypool } = await import("tinypool");
    // Only lib/ can load a model, so the worker lives there and is found by its path.
    const worker = entryPath("#dist/entries/evaluation-worker.js");
    if (this.#pool) return;
    [this.#pool, this.#gate] = behindGate(
      () =>
        new Tinypool({
          filename: pathToFileURL(worker).href,
          minThreads: 1,
          maxThreads: 1,
          // Threads inherit --input-type, under which Node refuses to start from a file.
          execArgv: process.execArgv.some((option) => option.startsWith("--input-type"))
            ? []
            : undefined,
        }),
    );
  }

  async evaluate(model: Uint8Array, options: EvaluationJob["options"]): Promise<EvaluationResult> {
    const job: EvaluationJob = { model, env: this.#env, options };
    try {
      return (await this.#pool!.run(job)) as EvaluationResult;
    } catch (error) {
      throw new EnvError(`A background evaluation failed: ${messageOf(error)}`, { cause: error });
    }
  }

  /** Ends the thread, and with it any evaluation that is still running. */
  async stop(): Promise<void> {
    const [pool, gate] = [this.#pool, this.#gate];
    this.#pool = this.#gate = undefined;
    gate?.shut();
    await pool?.destroy();
    gate?.forget();
  }
}
