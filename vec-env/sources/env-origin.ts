import type { EnvRecipe } from "./env-recipe.js";

/** What a VecEnv's envs were made from, and what has been set on them since. */
export interface EnvOrigin {
  readonly recipes?: readonly EnvRecipe[];
  readonly attributes?: Readonly<Record<string, unknown>>;
}

const ORIGINS = new WeakMap<object, EnvOrigin>();

/** A new object after each change. */
export function originOf(vecEnv: object): EnvOrigin | undefined {
  return ORIGINS.get(vecEnv);
}

export function noteRecipes<Envs extends object>(
  vecEnv: Envs,
  recipes: readonly EnvRecipe[],
): Envs {
  ORIGINS.set(vecEnv, { ...originOf(vecEnv), recipes });
  return vecEnv;
}

export function noteAttribute(
  vecEnv: object,
  name: string,
  value: unknown,
  indices?: readonly number[],
): void {
  const origin = originOf(vecEnv);
  const key = indices ? `${name}[${indices.join()}]` : name;
  ORIGINS.set(vecEnv, { ...origin, attributes: { ...origin?.attributes, [key]: value } });
}
