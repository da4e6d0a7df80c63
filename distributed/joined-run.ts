import { readAnnouncement, type Announcement } from "./announcement.js";
import type { RedisConnection } from "./connection.js";
import { RunKeys, nameKey } from "./run-keys.js";
import { LEASE_MS, pause, repeat } from "./timing.js";

const LOOK_MS = 250;

/** A run as one of its workers sees it. */
export interface JoinedRun extends Announcement {
  readonly connection: RedisConnection;
  readonly keys: RunKeys;
  /** Aborts when the run is over. */
  readonly over: AbortSignal;
  /** Aborts then too, or when the worker is told to stop. */
  readonly signal: AbortSignal;
}

/**
 * Waits for a run under the connection's run name, and does `work` for it. Returns when that does,
 * or when `stop` aborts before there is a run.
 */
export async function joinRun(
  connection: RedisConnection,
  stop: AbortSignal,
  work: (run: JoinedRun) => Promise<void>,
): Promise<void> {
  const found = await findRun(connection, stop);
  if (!found) return;
  const { keys, announcement } = found;
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, stop]);
  try {
    const listener = await connection.persist(
      () => connection.subscribe(keys.ended, () => over.abort()),
      signal,
    );
    void watch(connection, keys, over);
    await work({ ...announcement, connection, keys, over: over.signal, signal }).finally(() =>
      connection.release(listener),
    );
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    over.abort();
  }
}

async function findRun(
  connection: RedisConnection,
  stop: AbortSignal,
): Promise<{ keys: RunKeys; announcement: Announcement } | undefined> {
  const { client, address } = connection;
  const look = async (): Promise<(string | null)[]> => {
    const [id, text] = await client.hmget(nameKey(address.runName), "id", "announcement");
    return id && (await isHosted(connection, id)) ? [id, text] : [];
  };
  for (; !stop.aborted; await pause(LOOK_MS, stop)) {
    const [id, text] = (await connection.attempt(look)) ?? [];
    if (id)
      return { keys: new RunKeys(address.runName, id), announcement: readAnnouncement(text ?? "") };
  }
  return undefined;
}

/** Aborts `over` when another run takes the name, or Redis has had no record of this one for a whole lease. */
function watch(connection: RedisConnection, keys: RunKeys, over: AbortController): Promise<void> {
  let missingMs = 0;
  return repeat(LOOK_MS, over.signal, () =>
    connection.attempt(async () => {
      const holder = await connection.client.hget(keys.name, "id");
      missingMs = holder === keys.id ? 0 : missingMs + LOOK_MS;
      const isReplaced = holder && holder !== keys.id && (await isHosted(connection, holder));
      if (isReplaced || missingMs > LEASE_MS) over.abort();
    }),
  );
}

/** A name may also be held by a run that was killed, or that an old snapshot has brought back. */
async function isHosted({ client, address }: RedisConnection, id: string): Promise<boolean> {
  const [, nListeners] = await client.pubsub("NUMSUB", new RunKeys(address.runName, id).inbox);
  return Number(nListeners) > 0;
}
