import { checkOption, rule } from "../core/options/index.js";
import { OptionError } from "../core/errors.js";
import type { RedisOptions } from "../lib/actors/transport.js";

export type { RedisOptions };

const FORM = "redis://host:6379 or rediss://user:password@host:6379/0";
const RUN_NAME = rule(
  "1 to 64 letters, digits, dots, hyphens or underscores",
  (value) => typeof value === "string" && /^[\w.-]{1,64}$/.test(value),
);

/** A server, and a run's name on it. However it is printed or serialized, it shows no password. */
export class RedisAddress {
  readonly host: string;
  readonly port: number;
  readonly database: number;
  readonly usesTls: boolean;
  readonly runName: string;
  readonly #username: string | undefined;
  readonly #password: string | undefined;

  constructor({ redis, runName = "default" }: RedisOptions) {
    const url = parse(redis);
    checkOption("A run", "runName", runName, RUN_NAME);
    this.host = url.hostname.replace(/^\[|\]$/g, "");
    this.port = Number(url.port || 6379);
    this.database = Number(url.pathname.slice(1));
    this.usesTls = url.protocol === "rediss:";
    this.runName = runName;

    const [username, password] = [url.username, url.password].map(decodeLogin);
    const fallback = process.env.STEADY_RL_REDIS_PASSWORD || undefined;
    // As for redis-cli, a lone word before the @ is the password, unless one is given elsewhere.
    const isLone = !password && !fallback;
    this.#username = isLone ? undefined : username;
    this.#password = isLone ? username : (password ?? fallback);
  }

  /** For the client alone. */
  login(): { username?: string; password?: string } {
    return { username: this.#username, password: this.#password };
  }

  toString(): string {
    const host = this.host.includes(":") ? `[${this.host}]` : this.host;
    const database = this.database > 0 ? `/${this.database}` : "";
    return `${this.usesTls ? "rediss" : "redis"}://${host}:${this.port}${database}`;
  }
}

/** The address that the options name, if they name one. It does not connect. */
export function redisAddress(options: RedisOptions): RedisAddress | undefined {
  return options.redis === undefined ? undefined : new RedisAddress(options);
}

/** No message repeats the URL: in one that is malformed, the password could be any part. */
function parse(text: unknown): URL {
  const url = typeof text === "string" && URL.canParse(text) ? new URL(text) : undefined;
  const isWellFormed =
    url &&
    /^rediss?:$/.test(url.protocol) &&
    url.hostname !== "" &&
    /^\/?\d*$/.test(url.pathname + url.search + url.hash);
  if (isWellFormed) return url;
  throw new OptionError(
    `The Redis URL must be a string of the form ${FORM}. Percent-encode any of / ? # % in a ` +
      `password, or give the password in STEADY_RL_REDIS_PASSWORD.`,
  );
}

function decodeLogin(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    throw new OptionError("The Redis URL's login has a bare %. Write it as %25.");
  }
}

/** Warns of trouble that a run can survive. */
export function warnUser(message: string): void {
  process.emitWarning(message, "RedisWarning");
}
