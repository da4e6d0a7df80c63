import * as errors from "../../core/errors.js";
import type { SpaceJson } from "../../core/spaces/index.js";
import type { Call, Command } from "../stepping/env-group.js";
import type { EnvRecipe } from "../sources/env-recipe.js";
import type { Awaitable } from "../env.js";
import type { EnvKind } from "../stepping/env-kind.js";
import type { StepBuffers } from "../stepping/step-buffers.js";

/**
 * One end of the line between a VecEnv and a worker, which take turns to send. An ordinary step is
 * an empty message each way: its data is in the step buffers.
 */
export interface Channel<Outgoing, Incoming> {
  /** Names the bytes that travel with a message, where the two ends do not share memory. */
  attach(outgoing: Uint8Array, incoming: Uint8Array): void;
  /** Throws, having sent nothing, if `message` cannot be cloned. */
  send(message: Outgoing | undefined, withBytes: boolean): void;
  /**
   * `mayBlock` allows a brief wait on this thread, which is quicker than a promise. For the first
   * `lingerMs` it keeps its core busy rather than sleep.
   */
  receive(mayBlock: boolean, lingerMs?: number): Awaitable<Incoming | undefined>;
}

/** The first request. */
export interface Opening {
  recipes: readonly EnvRecipe[];
  first: number;
  autoReset: boolean;
  /** Whether there are cores enough for every worker. */
  hasOwnCore: boolean;
}

/** The answer to an Opening. */
export interface Opened {
  observationSpace: SpaceJson;
  actionSpace: SpaceJson;
  maskSize: number;
  kinds: readonly EnvKind[];
  /** The step buffers, if the worker can share them. */
  memory: StepBuffers["memory"] | undefined;
}

export type Request = Opening | { command: Command; calls: Call[] };

export type Reply = { value: unknown } | { error: PackedError };

/** What is known of why a worker stopped, or of where it is stuck. */
export interface Trace {
  /** The row of the env that was running. */
  row?: number;
  error?: PackedError;
}

/** A running worker, as its VecEnv sees it. */
export interface WorkerHandle {
  readonly channel: Channel<Request, Reply>;
  /** Resolves once the worker is gone. `how` ends the sentence "Its worker …". */
  readonly ended: Promise<Trace & { how: string }>;
  /** Whether the worker keeps the program running. It should only while someone waits for it. */
  setAwaited(isAwaited: boolean): void;
  /** Lets an idle worker end by itself, with its output flushed. */
  release(): void;
  /** Stops the worker, whatever it is doing. `ended` then tells which env was running. */
  kill(): void;
}

/** Cloning an error would lose its class and its fields. */
export interface PackedError {
  name: string;
  message: string;
  stack?: string;
  envIndex?: number;
  cause?: PackedError;
}

export function packError(thrown: unknown, depth = 0): PackedError {
  if (!(thrown instanceof Error)) return { name: "Error", message: errors.messageOf(thrown) };
  const { name, message, stack, envIndex, cause } = thrown as errors.EnvError;
  const hasCause = cause !== undefined && depth < 4;
  return {
    name,
    message,
    stack,
    envIndex,
    cause: hasCause ? packError(cause, depth + 1) : undefined,
  };
}

export function unpackError({ name, message, stack, envIndex, cause }: PackedError): Error {
  const Type = Object.values(errors).find((type) => type.name === name) ?? Error;
  const options = { envIndex, ...(cause && { cause: unpackError(cause) }) };
  const error = new (Type as ErrorConstructor)(message, options);
  if (error.name !== name) error.name = name;
  if (stack) error.stack = stack;
  return error;
}

/** The row to blame, given a flag for each env that is running: envs start in order. */
export function runningRow(running: Uint8Array): number | undefined {
  const row = running.lastIndexOf(1);
  return row < 0 ? undefined : row;
}
