// Unrolls and weights are large and binary, and worthless once they are old. They travel as plain
// Redis values, without the JSON, locks and retries of a job queue.
import type { ModuleSource } from "../../vec-env/env.js";
import { exactly, type JsonSchema } from "../../core/options/schema.js";
import type { ActorCode } from "../../lib/actors/transport.js";
import { FINGERPRINT, fingerprint, type Fingerprint } from "../fingerprint.js";
import { COUNT } from "../messages.js";
import type { RunKeys } from "../run-keys.js";

/** What an IMPALA run announces. */
export interface ActorDetails {
  env: Fingerprint;
  unrollBytes: number;
}

export const ACTOR_DETAILS: JsonSchema = exactly({ env: FINGERPRINT, unrollBytes: COUNT });

/** Covers the env, its options, its wrappers and the transforms. */
export function fingerprintOfActors({ env, augment }: Omit<ActorCode, "network">): Fingerprint {
  const wrappers = env.wrappers?.length ? env.wrappers : undefined;
  return fingerprint(env.source as string | ModuleSource, { ...env.envOptions, wrappers, augment });
}

export interface ActorKeys {
  /** The run's spec. */
  spec: string;
  /** A hash of the latest `weights` and their `version`. */
  weights: string;
  /** A list of stamped unrolls, oldest first. */
  unrolls: string;
}

export function actorKeys(keys: RunKeys): ActorKeys {
  return { spec: keys.of("spec"), weights: keys.of("weights"), unrolls: keys.of("unrolls") };
}

/** A sender's random id, and how many unrolls it has sent before. */
export const SENDER_BYTES = 8;
const STAMP_BYTES = SENDER_BYTES + 6;
/** Senders that a learner remembers. Only the latest can have unrolls in a snapshot. */
const MAX_SENDERS = 100_000;

export function stamp(unroll: Uint8Array, sender: Buffer, count: number): Buffer {
  const stamped = Buffer.concat([unroll, sender], unroll.length + STAMP_BYTES);
  stamped.writeUIntLE(count, unroll.length + SENDER_BYTES, 6);
  return stamped;
}

/** Spots an unroll that was already taken, and has come back because Redis restored a snapshot. */
export class StampChecker {
  readonly #counts = new Map<string, number>();

  /** The unroll and who sent it, or undefined if it is a repeat. */
  unstamp(stamped: Buffer): { unroll: Uint8Array; sender?: string } | undefined {
    const end = stamped.length - STAMP_BYTES;
    if (end < 0) return { unroll: stamped };
    const sender = stamped.toString("hex", end, end + SENDER_BYTES);
    const count = stamped.readUIntLE(end + SENDER_BYTES, 6);
    if (count <= (this.#counts.get(sender) ?? -1)) return undefined;
    this.#counts.set(sender, count);
    if (this.#counts.size > MAX_SENDERS) this.#counts.delete(this.#counts.keys().next().value!);
    return { unroll: stamped.subarray(0, end), sender };
  }
}
