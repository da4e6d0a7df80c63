// What passes between a learner and its actors, whatever carries it. All three messages are plain
// bytes: the run's spec, weights and unrolls. None holds code, a path or the source of an env.
import { SteadyError } from "../../core/errors.js";
import type { ModuleSource } from "../../vec-env/env.js";
import type { EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import type { VecEnv } from "../../vec-env/vec-env.js";

/** Bytes from another process are not what they should be. Nothing has been taken from them. */
export class MessageError extends SteadyError {
  override name = "MessageError";
}

/** A learner, as the transports that feed it see it. It keeps no list of actors. */
export interface ActorRun {
  /** All that an actor needs besides its own code. It is the same for the whole run. */
  readonly spec: Uint8Array;
  /** The length of an unroll whose envs gave no infos. */
  readonly unrollBytes: number;
  /** Grows whenever `weights()` would give something new. */
  readonly version: number;
  /** The latest weights and statistics. The bytes never change afterwards. */
  weights(): Uint8Array;
  /**
   * Checks an unroll and queues it, or throws a MessageError at once. The promise resolves when the
   * queue has room again, so awaiting it before the next delivery keeps the queue bounded. The envs
   * of another `machine` are given numbers after this one's.
   */
  deliver(unroll: Uint8Array, machine?: string): Promise<void>;
  /** Counts an actor that was lost to a fault. */
  noteLoss(what: string): void;
  /** Makes `learn` throw. */
  fail(error: Error): void;
}

/** Some of a run's actors. A run may have several groups, which all deliver to one queue. */
export interface ActorGroup {
  /** Rejects if the group's actors could never reach the run. Awaited once, before it starts. */
  open?(): Promise<void>;
  /** Whether `learn` is running. At other times a group must not keep the program alive. */
  setActive(isActive: boolean): void;
  /** Called after each update, and about ten times a second while the learner waits. */
  tick(): void;
  /** Never rejects. */
  close(): Promise<void>;
}

/** Where a run meets its workers. Neither setting is saved with a model or a study. */
export interface RedisOptions {
  /**
   * Lets `steady-rl worker` processes join, through this server: `redis://[user:password@]host
   * [:port][/database]`, or `rediss://` for TLS.
   */
  redis?: string;
  /** Tells runs on one server apart. Workers give it as `--run-name`. Defaults to "default". */
  runName?: string;
}

/** A way to actors on other machines. */
export interface RemoteActors {
  /** The same for two that lead to the same place. */
  readonly key: string;
  /** `code` is what this machine's actors load. */
  start(run: ActorRun, code: ActorCode): ActorGroup;
}

/** What an actor brings itself. */
export interface ActorCode {
  readonly env: EnvRecipe;
  /** A custom policy or extractor. Acting needs it only if it could not be traced into the spec. */
  readonly network?: ModuleSource;
  /** Where the algorithm's class is, if the actors take the gradient steps. */
  readonly algorithm?: ModuleSource;
  /** The transforms, if the run has any. */
  readonly augment?: ModuleSource;
}

/** An actor's end of a transport. It joins by sending, and leaves by sending no more. */
export interface ActorLink {
  /** Its envs are numbered from `index` times their count. A successor may have the same. */
  readonly index: number;
  /** Sets its seeds, so no two actors of a run may have the same. */
  readonly serial: number;
  /** Makes the actor close its envs and return. Calls that are waiting should then settle. */
  readonly signal: AbortSignal;
  /** Is given the actor's envs before their first reset. */
  open?(envs: VecEnv): Promise<void>;
  /** Asked before each unroll: the latest weights, or nothing to go on with those it has. */
  weights(): Promise<Uint8Array | undefined>;
  /** Resolves when the actor may play on. */
  send(unroll: Uint8Array): Promise<void>;
}
