import { createHash } from "node:crypto";
import { win32 } from "node:path";
import { unescape } from "node:querystring";
import { inspect } from "node:util";
import { RedisError, isRecord, mapValues, withoutUndefined } from "../core/index.js";
import type { ModuleSource } from "../vec-env/env.js";
import { exactly, type JsonSchema } from "../core/options/schema.js";

/**
 * Enough to tell that a worker was given another env or objective than its run, whose results would
 * be wrong without anyone noticing. Nothing can be loaded from it.
 */
export interface Fingerprint {
  /** An id, or a file's name without folder and extension, followed by any named export. */
  name: string;
  /** A digest of each option, since options may hold paths and secrets. */
  options: Record<string, string>;
}

export const FINGERPRINT: JsonSchema = exactly({
  name: { type: "string" },
  options: { type: "object", additionalProperties: { type: "string" } },
});

const PATH = /^(file:|\.{0,2}[/\\]|[a-z]:[/\\])/i;
const IN_FULL = { sorted: true, depth: null, maxArrayLength: null, maxStringLength: null };

/** `more` holds options that stand beside the source's own. */
export function fingerprint(source: string | ModuleSource, more?: object): Fingerprint {
  const own = typeof source === "string" ? undefined : source.options;
  const options = { ...(isRecord(own) ? own : { options: own }), ...more };

  return {
    name: typeof source === "string" ? source : moduleName(source),
    options: mapValues<unknown, string>(withoutUndefined(options), digest),
  };
}

/** `what` is "env" or "objective", and `advice` says how a worker is given its options. */
export function checkSame(what: string, run: Fingerprint, own: Fingerprint, advice: string): void {
  const quote = (text: string): string => JSON.stringify(text.slice(0, 100));
  if (run.name !== own.name) {
    throw new RedisError(
      `The run's ${what} is ${quote(run.name)} but this worker's is ${quote(own.name)}. Give the ` +
        `worker the same one, or the --run-name of another run.`,
    );
  }
  const differing = Object.keys({ ...run.options, ...own.options }).filter(
    (name) => run.options[name] !== own.options[name],
  );
  if (differing.length === 0) return;
  throw new RedisError(
    `The run and this worker give their ${what} different values of ` +
      `${differing.slice(0, 10).map(quote).join(", ")}. ${advice}`,
  );
}

function moduleName({ module, export: name = "default" }: ModuleSource): string {
  const file = fileName(String(module));
  return name === "default" ? file : `${file}#${name}`;
}

/** Each machine may keep a file in another folder, and a module compiled or not. */
function fileName(path: string): string {
  return win32
    .basename(path.startsWith("file:") ? unescape(path) : path)
    .replace(/\.[cm]?[jt]s$/, "");
}

function digest(value: unknown): string {
  return createHash("sha256")
    .update(inspect(portable(value), IN_FULL))
    .digest("base64url");
}

function portable(value: unknown): unknown {
  if (value instanceof URL) return portable(value.href);
  if (typeof value === "string") return PATH.test(value) ? fileName(value) : value;
  if (Array.isArray(value)) return value.map(portable);
  return isRecord(value) ? mapValues(withoutUndefined(value), portable) : value;
}
