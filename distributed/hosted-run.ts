import { RedisError } from "../core/errors.js";
import { warnUser, type RedisAddress } from "./address.js";
import { writeAnnouncement, type Announcement } from "./announcement.js";
import { RedisConnection } from "./connection.js";
import { lease, type RunKeys } from "./run-keys.js";
import { FAREWELL_MS, HEARTBEAT_MS, LEASE_MS, repeat, within } from "./timing.js";

/** Takes or keeps the name, unless a run that still listens to its inbox holds it. */
const CLAIM = `
local holder = redis.call("HGET", KEYS[1], "id")
if holder ~= ARGV[1] then
  if holder and redis.call("PUBSUB", "NUMSUB", KEYS[1] .. ":" .. holder .. ":inbox")[2] > 0 then
    return 0
  end
  redis.call("HSET", KEYS[1], "id", ARGV[1], "announcement", ARGV[2])
end
return redis.call("PEXPIRE", KEYS[1], ARGV[3])`;

const RELEASE = `
if redis.call("HGET", KEYS[1], "id") == ARGV[1] then redis.call("DEL", KEYS[1]) end`;

/** What a kind of run adds to being hosted. */
export interface Duties {
  /** Called each second in which Redis answers. It puts back whatever Redis has lost. */
  beat(): Promise<unknown>;
  receive?(message: string): void;
}

/**
 * The learner's or the study's presence on Redis. All that matters stays in the host's own
 * process, so a server that restarts empty is simply filled again.
 */
export class HostedRun {
  readonly connection: RedisConnection;
  readonly keys: RunKeys;
  readonly #closing = new AbortController();
  readonly signal = this.#closing.signal;
  readonly #ownKeys: () => string[];

  private constructor(connection: RedisConnection, keys: RunKeys, ownKeys: () => string[]) {
    this.connection = connection;
    this.keys = keys;
    this.#ownKeys = ownKeys;
  }

  /** `ownKeys` lists all that the run may have made. They expire unless it lives, and go with it. */
  static async connect(
    address: RedisAddress,
    keys: RunKeys,
    ownKeys: () => string[],
  ): Promise<HostedRun> {
    return new HostedRun(await RedisConnection.open(address, warnUser), keys, ownKeys);
  }

  /** Lets workers find the run, until `close`. */
  async announce(announcement: Announcement, duties: Duties): Promise<void> {
    const { connection, keys } = this;
    const { client, address } = connection;
    const text = writeAnnouncement(announcement);
    const claim = (): Promise<unknown> => client.eval(CLAIM, 1, keys.name, keys.id, text, LEASE_MS);
    const taken = `Another run is using the name "${address.runName}" on ${address.toString()}.`;

    await connection.subscribe(keys.inbox, (message) => duties.receive?.(message));
    if (!(await connection.demand(claim))) {
      throw new RedisError(`${taken} Give this run and its workers another run name.`);
    }
    void repeat(HEARTBEAT_MS, this.signal, () =>
      connection.attempt(async () => {
        if (!(await claim())) connection.warnOnce(`${taken} Its workers have left this run.`);
        await duties.beat();
        await lease(client, this.#ownKeys());
      }),
    );
  }

  /** Disconnects, and leaves the run's keys and its workers until the lease runs out. */
  suspend(): void {
    this.#closing.abort();
    this.connection.close();
  }

  /** Sends the workers away and removes the run's keys. Should Redis be away, they expire. */
  async close(moreKeys: string[] = []): Promise<void> {
    if (this.signal.aborted) return;
    this.#closing.abort();
    const { connection, keys } = this;
    const tidy = connection.attempt(() =>
      connection.client
        .multi()
        .eval(RELEASE, 1, keys.name, keys.id)
        .unlink(keys.prefix, ...this.#ownKeys(), ...moreKeys)
        .publish(keys.ended, "")
        .exec(),
    );
    await within(FAREWELL_MS, tidy);
    connection.close();
  }
}
