import { isDeepStrictEqual } from "../../host/platform.js";
import type { Env } from "../env.js";
import { copyData } from "../../core/copy-data.js";
import { findMembers } from "./env-members.js";
import { layersOf } from "./env-results.js";
import { digestOf } from "./state-parts.js";

/** A value that `setAttr` or `envMethod` gave to an env's field. */
export type Change = {
  name: string;
  value: unknown;
  /** The class that has the field, if that is known. */
  owner?: string;
  /** A digest of the small plain value that the env was made with there, if it was. */
  made?: string;
  /** Whether the user gave this very value, rather than a method working it out. */
  isGiven: boolean;
};

/** What became of a change from a checkpoint: the env may lack the field, or be made with another value. */
export type Restored = "set" | "missing" | "madeOtherwise";

type Fields = Record<string, unknown>;

/** Changes inside a list or an object are looked for up to this many entries. */
const MAX_ENTRIES = 64;

/** The public fields of an env and its wrappers, and what the user changes in them. */
export class EnvFields {
  readonly #env: Env;
  readonly #made: Fields;

  constructor(env: Env) {
    this.#env = env;
    this.#made = this.#read((value) => (isSetting(value) ? digestOf(value) : undefined));
  }

  async set(name: string, value: unknown): Promise<Omit<Change, "value">> {
    await findMembers(this.#env, name).set(name, copyData(value));
    return this.#describe(name, true);
  }

  /** Calls a method. Only its effects are kept, since calling it again could repeat a deed. */
  async call(
    name: string,
    args: readonly unknown[],
  ): Promise<{ value: unknown; changes: Change[] }> {
    const before = this.#read(shallowCopy);
    const value = copyData(await findMembers(this.#env, name).call(name, copyData(args)));
    const after = this.#read((field) => field);
    const names = Object.keys(after).filter((key) => !isAlike(before[key], after[key]));
    // Half of what such a method did, as `isOpen` without the socket, would be worse than none.
    if (!names.every((key) => isPlain(after[key]))) return { value, changes: [] };
    const changes = names.map((key) => ({
      ...this.#describe(
        key,
        args.some((arg) => isDeepStrictEqual(arg, after[key])),
      ),
      value: copyData(after[key]),
    }));
    return { value, changes };
  }

  /** The change may come from a file, so it may replace no method. */
  async restore({ name, value, owner, made }: Change): Promise<Restored> {
    const layers = layersOf(this.#env) as unknown as Fields[];
    const heir = layers.find((layer) => layer.constructor?.name === owner);
    // The field may be one that only reset(), or the method, would have made.
    if (heir && owner && !layers.some((layer) => name in layer)) heir[name] = undefined;
    let current: unknown;
    try {
      current = await findMembers(this.#env, name).get(name);
    } catch {
      return "missing";
    }
    const own = this.#describe(name, true);
    const isOwner = owner === undefined || owner === own.owner;
    if (!isOwner || name in Object.prototype || typeof current === "function") return "missing";
    if (made !== undefined && ![undefined, made, digestOf(value)].includes(own.made)) {
      return "madeOtherwise";
    }
    await this.set(name, value);
    return "set";
  }

  #describe(name: string, isGiven: boolean): Omit<Change, "value"> {
    const owner = layersOf(this.#env).find((layer) => name in layer)?.constructor?.name;
    return { name, owner, made: this.#made[name] as string | undefined, isGiven };
  }

  /** An outer layer's field hides an inner one's, as it does for `setAttr`. */
  #read(take: (value: unknown) => unknown): Fields {
    const fields: Fields = {};
    for (const layer of layersOf(this.#env).reverse() as unknown as Fields[]) {
      for (const name of Object.keys(layer)) {
        fields[name] = take(Object.getOwnPropertyDescriptor(layer, name)!.value);
      }
    }
    return fields;
  }
}

/** Whether a checkpoint, and a worker, would give `value` back as it is. */
export function isPlain(value: unknown, depth = 0): boolean {
  if (typeof value !== "object") return !["function", "symbol", "bigint"].includes(typeof value);
  if (value === null || ArrayBuffer.isView(value)) return true;
  return (
    isContainer(value) &&
    depth < 32 &&
    Object.values(value).every((part) => isPlain(part, depth + 1))
  );
}

/** A number, a text or a flag, or a few of them in lists and objects. */
function isSetting(value: unknown, depth = 0): boolean {
  if (Object(value) !== value) return value !== undefined || depth > 0;
  if (!isContainer(value) || depth === 2 || shallowCopy(value) === value) return false;
  return Object.values(value).every((part) => isSetting(part, depth + 1));
}

function isContainer(value: unknown): value is object {
  return Array.isArray(value) || (!!value && Object.getPrototypeOf(value) === Object.prototype);
}

class Entries {
  readonly values: unknown[];

  constructor(container: object) {
    this.values = Object.entries(container).flat();
  }
}

function shallowCopy(value: unknown): unknown {
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  if (!isList && !isContainer(value)) return value;
  const { length } = isList ? (value as unknown[]) : Object.keys(value);
  return length <= MAX_ENTRIES ? new Entries(value) : value;
}

function isAlike(before: unknown, after: unknown): boolean {
  const now = shallowCopy(after);
  if (!(before instanceof Entries && now instanceof Entries)) return Object.is(before, now);
  const [a, b] = [before.values, now.values];
  return a.length === b.length && a.every((value, i) => Object.is(value, b[i]));
}
