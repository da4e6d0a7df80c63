import { inspect } from "./inspect.js";

/** The base of every error that steady-rl throws on purpose. */
export class SteadyError extends Error {
  override name = "SteadyError";
}

/** An option or argument is unknown, missing or out of range. */
export class OptionError extends SteadyError {
  override name = "OptionError";
}

/** A value does not fit its space, or a space does not suit its use. */
export class SpaceError extends SteadyError {
  override name = "SpaceError";
}

/** An environment threw, died or returned something invalid. */
export class EnvError extends SteadyError {
  override name = "EnvError";
  /** The env's position in its VecEnv, where one env is to blame. */
  readonly envIndex: number | undefined;

  constructor(message: string, options: ErrorOptions & { envIndex?: number } = {}) {
    super(message, options);
    this.envIndex = options.envIndex;
  }
}

/** A model file cannot be read or written. */
export class CheckpointError extends SteadyError {
  override name = "CheckpointError";
}

/** A dataset cannot be read, written or learned from. */
export class DatasetError extends SteadyError {
  override name = "DatasetError";
}

/** A log cannot be read or written. */
export class LogError extends SteadyError {
  override name = "LogError";
}

/** A TF.js function cannot be compiled, or an engine cannot hold or run it. */
export class EngineError extends SteadyError {
  override name = "EngineError";
}

/** Training cannot go on, for example because the loss turned NaN. */
export class TrainingError extends SteadyError {
  override name = "TrainingError";
}

/** A Redis server cannot be used, or a worker does not suit the run on it. */
export class RedisError extends SteadyError {
  override name = "RedisError";
}

/** A call came at the wrong time, for example after `close()` or `dispose()`. */
export class UsageError extends SteadyError {
  override name = "UsageError";
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  if (thrown instanceof Error) return thrown.message;
  return typeof thrown === "string" ? thrown : inspect(thrown);
}
