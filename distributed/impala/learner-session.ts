import type { Redis } from "ioredis";
import { asBuffer } from "../../host/node.js";
import { MessageError, type ActorRun } from "../../lib/actors/transport.js";
import type { HostedRun } from "../hosted-run.js";
import { LEASE_MS } from "../timing.js";
import { actorKeys, type ActorDetails, type ActorKeys, type StampChecker } from "./unroll-list.js";

/** Small unrolls are fetched several at a time, since a round trip costs more than they do. */
const FETCH = { bytes: 1 << 20, most: 8 };

/** Feeds a learner from Redis and publishes its weights, for as long as a hosted run is open. */
export class LearnerSession {
  readonly #host: HostedRun;
  readonly #run: ActorRun;
  readonly #stamps: StampChecker;
  readonly #keys: ActorKeys;
  #published: number | undefined;
  #isPublishing = false;

  constructor(host: HostedRun, run: ActorRun, stamps: StampChecker) {
    this.#host = host;
    this.#run = run;
    this.#stamps = stamps;
    this.#keys = actorKeys(host.keys);
  }

  async open(details: ActorDetails): Promise<void> {
    const host = this.#host;
    const reader = await host.connection.another();
    await host.announce({ kind: "impala", details }, { beat: () => this.#restore() });
    this.#feed(reader).catch((error: Error) => host.signal.aborted || this.#run.fail(error));
  }

  /** One set of weights is on its way at a time, so a slow network skips versions. */
  async publish(): Promise<void> {
    const { connection, signal } = this.#host;
    const { version } = this.#run;
    if (this.#isPublishing || version === this.#published || signal.aborted) return;
    const weights = asBuffer(this.#run.weights());
    this.#isPublishing = true;
    await connection.attempt(async () => {
      await Promise.all([
        connection.client.hset(this.#keys.weights, "version", version, "weights", weights),
        connection.client.pexpire(this.#keys.weights, LEASE_MS),
      ]);
      this.#published = version;
    });
    this.#isPublishing = false;
  }

  async #restore(): Promise<void> {
    const { client } = this.#host.connection;
    const { spec, weights } = this.#keys;
    if (!(await client.exists(spec)))
      await client.set(spec, asBuffer(this.#run.spec), "PX", LEASE_MS);
    // A server that has restarted has no weights, or those of its last snapshot.
    const stored = await client.hget(weights, "version");
    if (stored === null || Number(stored) < (this.#published ?? 0)) this.#published = undefined;
    await this.publish();
  }

  async #feed(reader: Redis): Promise<void> {
    const { connection, signal } = this.#host;
    const { unrolls } = this.#keys;
    const nMore = Math.min(FETCH.most - 1, Math.floor(FETCH.bytes / this.#run.unrollBytes));
    const fetch = (): Promise<[[Buffer, Buffer] | null, Buffer[] | null]> =>
      Promise.all([reader.blpopBuffer(unrolls, 5), reader.lpopBuffer(unrolls, nMore)]);
    while (!signal.aborted) {
      const [first, more] = await connection.persist(fetch, signal);
      for (const stamped of [...(first?.slice(1) ?? []), ...(more ?? [])]) {
        if (!signal.aborted) await this.#deliver(stamped);
      }
    }
  }

  async #deliver(stamped: Buffer): Promise<void> {
    try {
      const fresh = this.#stamps.unstamp(stamped);
      if (fresh) await this.#run.deliver(fresh.unroll, fresh.sender);
    } catch (error) {
      if (!(error instanceof MessageError)) throw error;
      this.#host.connection.warnOnce(`An unroll from Redis was dropped. ${error.message}`);
    }
  }
}
