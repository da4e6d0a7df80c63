import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import { LEASE_MS } from "./timing.js";

/** The hash in which the run that holds a name describes itself: `id` and `announcement`. */
export function nameKey(runName: string): string {
  return `steady-rl:${runName}`;
}

/** The keys and channels of one run. A later run of the same name shares none of them. */
export class RunKeys {
  readonly id: string;
  readonly name: string;
  /** Starts every other key, BullMQ's too. */
  readonly prefix: string;
  /** The channel that the run's host listens to. Having a listener shows that the host lives. */
  readonly inbox: string;
  /** The channel on which the host says that the run is over. */
  readonly ended: string;

  constructor(runName: string, id: string = randomUUID()) {
    this.id = id;
    this.name = nameKey(runName);
    this.prefix = `${this.name}:${id}`;
    this.inbox = this.of("inbox");
    this.ended = this.of("ended");
  }

  of(part: string): string {
    return `${this.prefix}:${part}`;
  }
}

/** Makes those of `keys` that exist expire, unless this is called again in time. */
export function lease(client: Redis, keys: string[]): Promise<unknown> {
  const script = `for _, key in ipairs(KEYS) do redis.call("PEXPIRE", key, ARGV[1]) end`;
  return client.eval(script, keys.length, ...keys, LEASE_MS);
}
