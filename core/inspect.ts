const MAX_ITEMS = 8;
const MAX_DEPTH = 2;
const MAX_TEXT = 80;

/** A short rendering of any value, for error messages. `node:util` is not available in browsers. */
export function inspect(value: unknown, depth = 0): string {
  if (typeof value === "string") {
    const text = hidePasswords(value);
    return JSON.stringify(text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);
  }
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a Promise";
  const known = describeKnown(value);
  if (known) return known;
  if (depth > MAX_DEPTH) return "…";

  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    const items = value as ArrayLike<unknown>;
    return `[${list(items.length, (i) => inspect(items[i], depth + 1))}]`;
  }
  const entries = Object.entries(value);
  return `{${list(entries.length, (i) => `${entries[i][0]}: ${inspect(entries[i][1], depth + 1)}`)}}`;
}

/** Masks the login of any Redis URL in a text that repeats what a user typed. */
export function hidePasswords(text: string): string {
  return text.replace(/(rediss?:\/\/).*@/gi, "$1***@");
}

/** The fields of these would fill a message and say nothing. */
function describeKnown(value: object): string | undefined {
  const { leaves, columns, size, numEnvs, step, reset, observationSpace, actionSpace } =
    value as Record<string, unknown>;
  if (Array.isArray(leaves)) return (value as { toString(): string }).toString();
  if (Array.isArray(columns) && typeof size === "number") return `a Batch of ${size}`;
  if (!step || !reset || !observationSpace || !actionSpace) return undefined;
  return numEnvs === undefined ? "an env object" : "a VecEnv";
}

function list(count: number, item: (index: number) => string): string {
  const shown = Array.from({ length: Math.min(count, MAX_ITEMS) }, (_, i) => item(i));
  if (count > MAX_ITEMS) shown.push(`… ${count} in all`);
  return shown.join(", ");
}
