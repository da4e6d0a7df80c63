import { setTimeout } from "node:timers/promises";
import { Redis, ReplyError, type RedisOptions } from "ioredis";
import { RedisError, messageOf } from "../core/errors.js";
import type { RedisAddress } from "./address.js";
import { nameKey } from "./run-keys.js";

export type Warn = (message: string) => void;

type ClientOptions = Pick<
  RedisOptions,
  "host" | "port" | "db" | "username" | "password" | "tls" | "disconnectTimeout"
> & { retryStrategy: (attempts: number) => number };

const RETRY_MS = 200;
/** A server that is silent for this long after a command is taken to be gone. */
const SILENCE_MS = 30_000;
/** The most different warnings that one connection gives, so that bad messages cannot fill a log. */
const MAX_WARNINGS = 100;

/** What a user of the server's access control list must be allowed. */
const ACL_RULE = "~steady-rl:* &steady-rl:* +@all -@dangerous +info";

/** The settings of every client, BullMQ's included. */
export function clientOptions(address: RedisAddress): ClientOptions {
  return {
    host: address.host,
    port: address.port,
    db: address.database,
    ...address.login(),
    // Certificates name hosts, and TLS forbids sending an IP address as the name.
    ...(address.usesTls && {
      tls: /^[\d.]+$|:/.test(address.host) ? {} : { servername: address.host },
    }),
    retryStrategy: (attempts) => Math.min(attempts * 50, 1000),
    disconnectTimeout: 100,
  };
}

/**
 * Clients of one server, which reconnect for as long as it is open. Their commands fail at once
 * while the server is away, so nothing piles up, and are sent again only by `persist`.
 */
export class RedisConnection {
  readonly address: RedisAddress;
  readonly client: Redis;
  readonly #clients = new Set<Redis>();
  readonly #warn: Warn;
  readonly #warnings = new Set<string>();

  private constructor(address: RedisAddress, warn: Warn) {
    this.address = address;
    this.#warn = warn;
    this.client = this.#newClient();
  }

  /** Fails if the server cannot be used now, since that is most often a mistake in the address. */
  static async open(address: RedisAddress, warn: Warn): Promise<RedisConnection> {
    const connection = new RedisConnection(address, warn);
    const { client } = connection;
    await connection.#connect(client);
    // Check the permissions now. Missing ones would show only when a worker joins, or never.
    const name = nameKey(address.runName);
    await connection
      .demand(async () => {
        await client.eval(`return redis.call("EXISTS", KEYS[1])`, 1, name);
        await client.publish(`${name}:probe`, "");
      })
      .catch((error: unknown) => {
        connection.close();
        throw error;
      });
    connection.#warnOfOutages();
    return connection;
  }

  /** Another client, for commands that block or subscribe. */
  another(): Promise<Redis> {
    return this.#connect(this.#newClient());
  }

  /** Hands `listener` what is published on a channel, until the client is released. */
  async subscribe(channel: string, listener: (message: string) => void): Promise<Redis> {
    const client = await this.another();
    client.on("message", (_, message) => listener(message));
    await this.demand(() => client.subscribe(channel)).catch((error: unknown) => {
      this.release(client);
      throw error;
    });
    return client;
  }

  /** Tries `commands` once, and says why if they fail. */
  async demand<Result>(commands: () => Promise<Result>): Promise<Result> {
    try {
      return await commands();
    } catch (error) {
      throw this.#failure(error);
    }
  }

  /** Tries `commands` once. It gives undefined if they fail, and warns if the server refused them. */
  async attempt<Result>(commands: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await commands();
    } catch (error) {
      // That is a bug, not an outage.
      if (error instanceof TypeError) throw error;
      if (error instanceof ReplyError) this.warnOnce(explain(this.address, error));
      return undefined;
    }
  }

  /** Tries `commands` until they succeed, so they must be safe to repeat. Rejects only on `signal`. */
  async persist<Result>(commands: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    for (;;) {
      signal.throwIfAborted();
      const done = await this.attempt(async () => ({ result: await commands() }));
      if (done) return done.result;
      await setTimeout(RETRY_MS, undefined, { signal });
    }
  }

  warnOnce(message: string): void {
    if (this.#warnings.has(message) || this.#warnings.size >= MAX_WARNINGS) return;
    this.#warnings.add(message);
    this.#warn(message);
  }

  release(client: Redis): void {
    if (this.#clients.delete(client)) client.disconnect();
  }

  close(): void {
    for (const client of this.#clients) this.release(client);
  }

  #newClient(): Redis {
    const client = new Redis({
      ...clientOptions(this.address),
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      socketTimeout: SILENCE_MS,
    });
    this.#clients.add(client);
    return client;
  }

  async #connect(client: Redis): Promise<Redis> {
    let isConnected = false;
    let reason: unknown;
    client.on("error", (error) => {
      if (!isConnected) reason ??= error;
      else if (error instanceof ReplyError) this.warnOnce(explain(this.address, error));
    });
    await client.connect().catch((error: unknown) => (reason ??= error));
    // A database that does not exist is only reported, and leaves the client on database 0.
    isConnected = reason === undefined;
    if (isConnected) return client;
    this.release(client);
    throw this.#failure(reason);
  }

  /** It has no cause, since a client's errors can carry the command that logged in. */
  #failure(error: unknown): RedisError {
    return new RedisError(explain(this.address, error));
  }

  #warnOfOutages(): void {
    this.client.once("reconnecting", () => {
      this.#warn(`Redis at ${this.address.toString()} is out of reach. Waiting for it.`);
      this.client.once("ready", () => this.#warnOfOutages());
    });
  }
}

function explain(address: RedisAddress, error: unknown): string {
  // Where a name has several addresses, Node's error has only a code.
  const said = messageOf(error) || String((error as NodeJS.ErrnoException).code);
  const { password } = address.login();
  const reason = (password ? said.replaceAll(password, "***") : said).replace(/\.$/, "");
  const server = `Redis at ${address.toString()}`;
  if (/^(WRONGPASS|NOAUTH)/.test(said)) {
    return (
      `${server} ${password ? "refused the user name or password" : "needs a password"}. Give it ` +
      `as in redis://:password@host, or in STEADY_RL_REDIS_PASSWORD.`
    );
  }
  if (error instanceof ReplyError) {
    const advice = /NOPERM|ACL/.test(said) ? `\nIts user needs the ACL rules ${ACL_RULE}` : "";
    return `${server} refused a command: ${reason}.${advice}`;
  }
  return `${server} cannot be reached: ${reason}. ${adviceOn(address, said)}`;
}

/** A server that disagrees about TLS says nothing, says nonsense or hangs up. */
function adviceOn({ usesTls }: RedisAddress, fault: string): string {
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH/.test(fault)) return "Check that it runs there.";
  if (!usesTls) return "Check that it runs there. If it uses TLS, write rediss:// for redis://.";
  if (/cert|altname/i.test(fault)) return "Check its address and its certificate.";
  return "It gave no TLS handshake. If it runs there without TLS, write redis:// for rediss://.";
}
