import { OptionError, type Batch } from "../core/index.js";
import * as option from "../core/options/index.js";
import { emitWarning } from "../host/platform.js";
import type { VecEnv, VecInfo, VecStepResult } from "../vec-env/vec-env.js";
import { GAVE_UP, waitFor } from "../vec-env/waiting.js";
import { BaseCallback, type Callback } from "./callback.js";
import { Deadline } from "./deadline.js";
import type { StepEvent, StopReason, TrainingEvent, UpdateMetrics } from "./events.js";
import { Hooks, type HookWaiter, type Pending } from "./hooks.js";
import type { LogWriter } from "./logging/log-value.js";
import type { TrainingLog } from "./logging/training-log.js";
import type { Model } from "./model.js";
import { showProgress } from "./progress-bar.js";

/** The options of `learn`. */
export interface LearnOptions {
  callback?: Callback;
  /** Draws a progress bar on standard error. */
  progressBar?: boolean;
  /** Ends training after the current step, or within seconds if that hangs. `learn` returns as usual. */
  signal?: AbortSignal;
  /** Ends training once this many more episodes have finished. */
  maxEpisodes?: number;
  /** Updates between rows of the log. */
  logInterval?: number;
  /** Names the run's subfolder, `<tbLogName>_<n>`. Defaults to the algorithm's name. */
  tbLogName?: string;
  /** More places for this call's logs to go. */
  logWriters?: readonly LogWriter[];
}

export function checkLearnOptions(options: LearnOptions): void {
  if (typeof options === "function" || Array.isArray(options) || options instanceof BaseCallback) {
    throw new OptionError(
      "learn takes a callback among its options: learn(timesteps, { callback }).",
    );
  }
  option.checkOptions("learn", options, {
    callback: option.ANYTHING,
    progressBar: option.BOOLEAN,
    signal: option.SIGNAL,
    maxEpisodes: option.COUNT,
    logInterval: option.COUNT,
    tbLogName: option.FILE_NAME,
    logWriters: {
      title: "an array of objects with write(row, timestep), such as new PinoWriter(pino())",
      accepts: (writers) =>
        Array.isArray(writers) &&
        writers.every((writer?: Partial<LogWriter>) => typeof writer?.write === "function"),
    },
  });
}

export interface SessionSetup {
  model: Model;
  env: VecEnv;
  log: TrainingLog;
  /** The model's `numTimesteps` once the budget is used. May be Infinity. */
  endTimestep: number;
  /** The algorithm's own `logInterval`. */
  defaultLogInterval: number;
}

/**
 * One `learn` call as a training loop sees it: the loop reports what happened, and this calls the
 * hooks, feeds the logs and says when to stop.
 */
export class Session {
  readonly hasStepHook: boolean;
  readonly #setup: SessionSetup;
  readonly #options: LearnOptions;
  readonly #hooks: Hooks;
  readonly #deadline: Deadline;
  readonly #lastEpisode: number;
  #firstEnv = 0;
  #hideProgress: (() => void) | undefined;

  constructor(setup: SessionSetup, options: LearnOptions) {
    checkLearnOptions(options);
    this.#setup = setup;
    this.#options = options;
    this.#hooks = new Hooks(options.callback, this.#waitForHook);
    this.#deadline = new Deadline(options.callback);
    this.#lastEpisode = setup.model.numEpisodes + (options.maxEpisodes ?? Infinity);
    this.hasStepHook = this.#hooks.has("onStep");
  }

  /** Why the loop must stop before its budget is used, if it must. */
  get stopReason(): StopReason | undefined {
    if (this.#hooks.stopRequested) return "callback";
    if (this.#options.signal?.aborted) return "signal";
    if (this.#deadline.isUp) return "callback";
    return this.#setup.model.numEpisodes >= this.#lastEpisode ? "episodes" : undefined;
  }

  /** Whether a stop has come from outside the loop, which may then be in a call that never ends. */
  isStopping(): boolean {
    return !!this.#options.signal?.aborted || this.#deadline.isDue;
  }

  /** Call it where `isStopping` cut the preparations short. */
  stop(): void {
    if (!this.#options.signal?.aborted) this.#deadline.end();
  }

  /** Runs `loop` between the start and end hooks. All logs are on disk when it settles. */
  async run(loop: () => Promise<void>): Promise<StopReason> {
    const { model, log, endTimestep } = this.#setup;
    await log.open(this.#options.tbLogName, this.#options.logWriters ?? [], endTimestep);
    try {
      const signal = this.#deadline.start(this.#options.signal);
      await this.#hooks.call("onTrainingStart", { ...this.#event(), endTimestep, signal });
      log.logger.dump();
      if (this.#options.progressBar)
        this.#hideProgress = await showProgress(model, log, endTimestep);
      if (!this.stopReason) await loop();
    } catch (error) {
      // A hook may throw the reason of the time limit's signal, which is a stop and no failure.
      if (!this.#deadline.hasCaused(error)) {
        // The first error is the cause; any from cleaning up would only hide it.
        await this.#end("error").catch(() => {});
        throw error;
      }
    }
    const stopReason = this.stopReason ?? "timesteps";
    await this.#end(stopReason);
    return stopReason;
  }

  rolloutStart(): Pending {
    if (!this.#hooks.has("onRolloutStart")) return undefined;
    return this.#hooks.call("onRolloutStart", this.#event());
  }

  /** Call once the step is stored, and counted in the model's timesteps and episodes. */
  step(result: VecStepResult, actions: Batch, firstEnv = 0): Pending {
    this.#firstEnv = firstEnv;
    this.#setup.log.addStep(result.infos, result.dones);
    if (this.#hooks.has("onEpisodeEnd")) return this.#endEpisodesFrom(0, result, actions);
    return this.#callOnStep(result, actions);
  }

  rolloutEnd(): Pending {
    if (!this.#hooks.has("onRolloutEnd")) return undefined;
    return this.#hooks.call("onRolloutEnd", this.#event());
  }

  /** Call after each update. `metrics` may be one object that the loop reuses. Without them, training has not begun. */
  update(metrics: UpdateMetrics | undefined): Pending {
    const { log, defaultLogInterval } = this.#setup;
    log.addUpdate(metrics, this.#options.logInterval ?? defaultLogInterval);
    const pending =
      metrics && this.#hooks.has("onUpdate")
        ? this.#hooks.call("onUpdate", { ...this.#event(), metrics: { ...metrics } })
        : undefined;
    if (pending) return pending.then(() => log.dumpIfDue());
    log.dumpIfDue();
    return undefined;
  }

  readonly #waitForHook: HookWaiter = async (result, what, hook) => {
    // A time limit ends training, but must not cut onTrainingEnd short. Only a signal does.
    const limits =
      hook === "onTrainingEnd" ? { isStopping: () => !!this.#options.signal?.aborted } : this;
    const outcome = await waitFor("hook", what, result, limits);
    if (outcome === GAVE_UP) {
      emitWarning(
        `Training has stopped without waiting any longer for a hook. ${what} had not finished.`,
        "learn",
      );
    }
    return outcome;
  };

  #endEpisodesFrom(first: number, result: VecStepResult, actions: Batch): Pending {
    for (let envIndex = first; envIndex < result.dones.length; envIndex++) {
      const pending = result.dones[envIndex] && this.#endEpisode(envIndex, result.infos[envIndex]);
      if (pending) return pending.then(() => this.#endEpisodesFrom(envIndex + 1, result, actions));
    }
    return this.#callOnStep(result, actions);
  }

  #endEpisode(row: number, info: VecInfo): Pending {
    const envIndex = this.#firstEnv + row;
    const { episode } = info;
    if (!episode) return undefined;
    return this.#hooks.call("onEpisodeEnd", { ...this.#event(), envIndex, episode, info });
  }

  #callOnStep(result: VecStepResult, actions: Batch): Pending {
    if (!this.hasStepHook) return undefined;
    const { model, env, log } = this.#setup;
    // Spelled out, since spreading two objects costs more than a step of a small env.
    const event: StepEvent = {
      model,
      env,
      numTimesteps: model.numTimesteps,
      numEpisodes: model.numEpisodes,
      logger: log.logger,
      actions,
      firstEnvIndex: this.#firstEnv,
      observations: result.observations,
      rewards: result.rewards,
      dones: result.dones,
      terminated: result.terminated,
      truncated: result.truncated,
      infos: result.infos,
    };
    return this.#hooks.call("onStep", event);
  }

  #event(): TrainingEvent {
    const { model, env, log } = this.#setup;
    const { numTimesteps, numEpisodes } = model;
    return { model, env, numTimesteps, numEpisodes, logger: log.logger };
  }

  async #end(stopReason: StopReason): Promise<void> {
    const { log } = this.#setup;
    this.#deadline.clear();
    try {
      this.#hideProgress?.();
      log.dumpProgress();
    } finally {
      await this.#hooks.end({ ...this.#event(), stopReason }).finally(() => log.close());
    }
  }
}
