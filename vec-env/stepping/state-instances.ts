import { Random, isRecord } from "../../core/index.js";

/** An instance of a class in an env's state, of which a checkpoint keeps only the public fields. */
export interface StateInstance {
  /** It has no public fields, so nothing of it is kept. */
  isLost: boolean;
  /** Where it is, and what to do about it. */
  advice: string;
}

/** The instance in `state` that is likeliest to spoil a resume, if there is any. */
export function findInstance(state: unknown): StateInstance | undefined {
  let found: StateInstance | undefined;
  const paths = new Map([[state, "state"]]);
  for (const [value, path] of paths) {
    if (value instanceof Random || (!isRecord(value) && !Array.isArray(value))) continue;
    const parts = value as Record<string, unknown>;
    const keys = Object.keys(parts);
    const name = (Object.getPrototypeOf(value) as object | null)?.constructor?.name ?? "Object";
    if (isRecord(value) && name !== "Object") {
      if (keys.length === 0) return describe(name, path, true);
      found ??= describe(name, path, false);
    }
    for (const key of keys) {
      const part = parts[key];
      if (typeof part === "object" && !paths.has(part)) paths.set(part, `${path}.${key}`);
    }
  }
  return found;
}

function describe(name: string, path: string, isLost: boolean): StateInstance {
  const given = isLost ? "an empty object" : "a plain object without methods or private fields";
  const advice =
    `The env's getState() returns an instance of ${name} as ${path}, but on a resume ` +
    `setState() is given ${given} there. ` +
    `Return plain data in its place, and rebuild the instance in setState().`;
  return { isLost, advice };
}
