import { EnvError, inspect } from "../../core/index.js";
import { layersOf } from "./env-results.js";
import type { Env } from "../env.js";
import { nearestName } from "../../core/options/index.js";

/** Access by name to an object's properties and methods. Each may give a promise. */
export interface Members {
  get(name: string): unknown;
  set(name: string, value: unknown): unknown;
  call(name: string, args: readonly unknown[]): unknown;
}

/** Where an env that stands in for an object elsewhere, as in Python, keeps that one's Members. */
export const FOREIGN = Symbol("foreign members");

type Layer = Record<string, unknown> & { [FOREIGN]?: Members };

/** The members of the outermost of an env's wrappers, or of the env itself, that has `name`. */
export function findMembers(env: Env, name: string): Members {
  const layers = layersOf(env) as unknown as Layer[];
  const owner = layers.find((layer) => name in layer);
  const members = owner ? membersOf(owner) : layers.at(-1)![FOREIGN];
  if (members) return members;

  const names = layers.flatMap((layer) => [
    ...Object.keys(layer),
    ...Object.getOwnPropertyNames(Object.getPrototypeOf(layer) ?? {}),
  ]);
  throw new EnvError(`It has no "${name}". Did you mean "${nearestName(name, names)}"?`);
}

function membersOf(owner: Layer): Members {
  return {
    get: (name) => owner[name],
    set: (name, value) => (owner[name] = value),
    call(name, args) {
      const method = owner[name];
      if (typeof method === "function") return Reflect.apply(method, owner, args) as unknown;
      throw new EnvError(`"${name}" is ${inspect(method)}, not a method. Read it with getAttr().`);
    },
  };
}
