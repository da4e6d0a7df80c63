import { CheckpointError, OptionError } from "../errors.js";
import { isRecord, type Serializable } from "../serializable.js";
import { allows } from "./allows.js";
import { valueAt } from "./given.js";
import { resolveOptions } from "./resolve.js";
import { exactly, listOf, text, type OptionSchema, type Resolved } from "./schema.js";

/** Options as a checkpoint holds them. */
export type SavedOptions = {
  values: { readonly [name: string]: Serializable };
  /** The options that were functions, by names such as `"policyKwargs.activation"`. */
  functions: string[];
};

const SAVED_OPTIONS = exactly({ values: { type: "object" }, functions: listOf(text()) });

/** Drops the functions and keeps their names, along with those still `missing` since a load. */
export function saveOptions(options: object, missing: readonly string[] = []): SavedOptions {
  const functions = [...missing];
  const withoutFunctions = (group: object, prefix: string): SavedOptions["values"] => {
    const kept: [string, Serializable][] = [];
    for (const [name, value] of Object.entries(group) as [string, unknown][]) {
      if (typeof value === "function") functions.push(prefix + name);
      else if (isRecord(value)) kept.push([name, withoutFunctions(value, `${prefix}${name}.`)]);
      else kept.push([name, value as Serializable]);
    }
    return Object.fromEntries(kept);
  };
  return { values: withoutFunctions(options, ""), functions };
}

/**
 * Resolves a checkpoint's options, with the user's `overrides` on top. `missing` names the
 * functions that were not given again: they hold their defaults, so training must not start.
 */
export function restoreOptions<Schema extends OptionSchema>(
  schema: Schema,
  saved: unknown,
  overrides: unknown = {},
): { options: Resolved<Schema>; missing: string[] } {
  if (!allows(SAVED_OPTIONS, saved)) throw new CheckpointError("The saved options are damaged.");
  const { values, functions } = saved as SavedOptions;
  let stored: Resolved<Schema>;
  try {
    const lacking = Object.entries(schema.properties).map(([name, one]) => [
      name,
      one.savedDefault,
    ]);
    stored = resolveOptions(schema, { ...Object.fromEntries(lacking), ...values });
  } catch (cause) {
    if (!(cause instanceof OptionError)) throw cause;
    throw new CheckpointError(`The saved options are not valid. ${cause.message}`, { cause });
  }
  const options = resolveOptions(schema, overrides, stored);
  return { options, missing: stillMissing(functions, overrides) };
}

/** The names in `missing` for which `changes` gives no value. */
export function stillMissing(missing: readonly string[], changes: unknown): string[] {
  return missing.filter((name) => valueAt(changes, name.split(".")) === undefined);
}

/** Refuses to train while functions that a checkpoint could not hold are missing. */
export function checkNoneMissing(missing: readonly string[]): void {
  if (missing.length === 0) return;
  throw new OptionError(
    `This model was trained with a dataset or a function as ${missing.join(" and ")}, which is not ` +
      `saved. To train on, give it again: pass it to load(path, { … }) or to setOptions({ … }).`,
  );
}
