import { randomBytes } from "node:crypto";
import type { ActorRun } from "../../lib/actors/transport.js";
import type { JoinedRun } from "../joined-run.js";
import { LEASE_MS, pause } from "../timing.js";
import { SENDER_BYTES, actorKeys, stamp, type ActorKeys } from "./unroll-list.js";

/** However many actors there are, Redis holds no more unrolls than fit in this, and at least one. */
const MAX_LIST_BYTES = 256 << 20;
const LOOK_MS = { least: 1, most: 50, forWeights: 100 };

/**
 * Answers whether the list has room, and the version of the weights. Given an unroll, it also adds
 * that. There is room for one unroll per actor, taking each worker that listens to have as many as
 * this one, so that what waits in Redis adds little to the policy's lag.
 */
const OFFER = `
local id, channel, nActors, most, lease, unroll = unpack(ARGV)
local nWorkers = math.max(1, redis.call("PUBSUB", "NUMSUB", channel)[2])
local hasRoom = redis.call("HGET", KEYS[1], "id") == id
  and redis.call("LLEN", KEYS[2]) < math.min(nWorkers * nActors, tonumber(most))
if hasRoom and unroll then
  redis.call("RPUSH", KEYS[2], unroll)
  redis.call("PEXPIRE", KEYS[2], lease)
end
return { hasRoom and 1 or 0, redis.call("HGET", KEYS[3], "version") or "-1" }`;

type Offered = { hasRoom: boolean; version: number };

/** Stands in for a learner on a worker's machine, so that actors there work as they do beside it. */
export class Relay implements ActorRun {
  readonly unrollBytes: number;
  spec: Uint8Array = new Uint8Array();
  version = -1;
  readonly #run: JoinedRun;
  readonly #keys: ActorKeys;
  readonly #nActors: number;
  readonly #sender = randomBytes(SENDER_BYTES);
  #nSent = 0;
  #weights: Uint8Array = new Uint8Array();
  #fetching: Promise<unknown> | undefined;

  constructor(
    run: JoinedRun,
    { unrollBytes, nActors }: { unrollBytes: number; nActors: number },
    readonly noteLoss: (what: string) => void,
    readonly fail: (error: Error) => void,
  ) {
    this.unrollBytes = unrollBytes;
    this.#run = run;
    this.#keys = actorKeys(run.keys);
    this.#nActors = nActors;
  }

  /** Waits for the spec and the first weights. Rejects if the run ends first. */
  async open(): Promise<void> {
    const { connection, signal } = this.#run;
    for (; ; await pause(LOOK_MS.forWeights, signal)) {
      const spec = await connection.persist(
        () => connection.client.getBuffer(this.#keys.spec),
        signal,
      );
      await this.#fetchWeights();
      if (!spec || this.version < 0) continue;
      this.spec = spec;
      return;
    }
  }

  weights(): Uint8Array {
    return this.#weights;
  }

  /** Resolves when Redis has the unroll, and the latest weights are here. The learner checks it. */
  async deliver(unroll: Uint8Array): Promise<void> {
    const { connection, signal } = this.#run;
    let hasRoom = true;
    for (let ms = LOOK_MS.least; !signal.aborted; ms = Math.min(2 * ms, LOOK_MS.most)) {
      // While the list is full, asking costs less than sending the unroll each time.
      const isSending: boolean = hasRoom && connection.client.status === "ready";
      const sent: Uint8Array | undefined = isSending ? unroll : undefined;
      const answer: Offered | undefined = await connection.attempt(() => this.#offer(sent));
      hasRoom = answer?.hasRoom ?? false;
      // Without an answer, the unroll may still have arrived. Losing it is better than sending it twice.
      if (isSending && (hasRoom || !answer)) {
        if (answer && answer.version > this.version) await this.#fetchWeights();
        return;
      }
      if (!hasRoom) await pause(ms, signal);
    }
  }

  async #offer(unroll: Uint8Array | undefined): Promise<Offered> {
    const { connection, keys } = this.#run;
    const most = Math.max(1, Math.floor(MAX_LIST_BYTES / (unroll?.length ?? this.unrollBytes)));
    const [room, version] = (await connection.client.eval(
      OFFER,
      3,
      ...[keys.name, this.#keys.unrolls, this.#keys.weights],
      ...[keys.id, keys.ended, this.#nActors, most, LEASE_MS],
      ...(unroll ? [stamp(unroll, this.#sender, this.#nSent++)] : []),
    )) as [number, string];
    return { hasRoom: room === 1, version: Number(version) };
  }

  #fetchWeights(): Promise<unknown> {
    const { connection } = this.#run;
    const fetch = async (): Promise<void> => {
      const [version, weights] = await connection.client.hmgetBuffer(
        this.#keys.weights,
        "version",
        "weights",
      );
      if (!weights || !(Number(version) > this.version)) return;
      this.version = Number(version);
      this.#weights = weights;
    };
    return (this.#fetching ??= connection
      .attempt(fetch)
      .finally(() => (this.#fetching = undefined)));
  }
}
