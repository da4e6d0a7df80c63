// What a learner and the worker of one of its local actors can ask of each other.
import type { Change } from "../../../vec-env/stepping/env-fields.js";
import type { ActorCode } from "../transport.js";

/** A method of a worker's VecEnv, and its arguments. */
export type EnvCall = {
  method: "envMethod" | "getAttr" | "setAttr" | "restoreAttr" | "render";
  args: readonly unknown[];
};

/** What `envMethod` and `setAttr` answer for their one env. */
export type Changed = { value: unknown; changes: Change[] };

export interface Start {
  spec: Uint8Array;
  code: ActorCode;
  index: number;
  serial: number;
  /** What to do to the envs before they begin. */
  calls: readonly EnvCall[];
  /** A process gets weights by message, and a thread finds them in shared memory. */
  weights?: Uint8Array;
  shared?: SharedArrayBuffer;
}

export interface ActorMethods {
  /** Resolves once the envs are closed, because the actor was stopped or is due to be recycled. */
  play(start: Start): Promise<void>;
  callEnvs(call: EnvCall): Promise<unknown>;
  /** Closes the envs, and tells whether this was the first request to. */
  stop(): Promise<boolean>;
}

export interface LearnerMethods {
  /** The envs are made, and can take calls. */
  ready(): void;
  /** Resolves when the actor may play on, with the weights if there are newer ones. */
  deliver(unroll: Uint8Array): Promise<Uint8Array | undefined>;
}
