import type { PackedError } from "../../../vec-env/remote/protocol.js";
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
  type: "start";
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

export type ToWorker =
  | Start
  | { type: "go"; weights: Uint8Array | undefined }
  | ({ type: "call"; id: number } & EnvCall)
  | { type: "stop" };

export type FromWorker =
  | { type: "ready" }
  | { type: "unroll"; bytes: Uint8Array }
  | { type: "answer"; id: number; value?: unknown; error?: PackedError }
  | { type: "spent" }
  | { type: "failed"; error: PackedError };

/** A process or thread that runs one actor. */
export interface ActorWorker {
  send(message: ToWorker): void;
  /** Resolves once it has gone, with words such as "exited with code 1". */
  readonly ended: Promise<string>;
  /** Whether it keeps the program running. */
  setAwaited(isAwaited: boolean): void;
  kill(): void;
}

export type StartWorker = (onMessage: (message: FromWorker) => void) => ActorWorker;
