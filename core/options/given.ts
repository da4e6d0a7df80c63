import { isRecord } from "../serializable.js";
import { isGroup, type Group, type Option } from "./schema.js";

/**
 * For a caller that merges presets, saved settings and the user's own into one set of options.
 * Under this key, the set lists the layers that are the user's. Only their names are read.
 */
export const GIVEN = Symbol("given options");

export interface GivenOption {
  readonly path: readonly string[];
  readonly option: Option;
  /** Whether it came in a whole set of options, as `model.options` is, and was not singled out. */
  readonly isCopied: boolean;
}

/** Nobody types this share of a group's options, unless the group is small. */
const WHOLE = { share: 0.8, least: 6 };

/** The options that the user has named in `given`. */
export function givenOptions(schema: Group, given: unknown): GivenOption[] {
  const layers = (given as { [GIVEN]?: readonly unknown[] } | undefined)?.[GIVEN];
  if (!layers) return namedIn(schema, given, [], false);
  // A whole set among them is a file that a run wrote, and must open whatever it holds.
  return layers
    .flatMap((layer) => namedIn(schema, layer, [], false))
    .filter(({ isCopied }) => !isCopied);
}

function namedIn(group: Group, values: unknown, path: string[], inCopy: boolean): GivenOption[] {
  if (!isRecord(values)) return [];
  const options = Object.entries(group.properties);
  const named = options.filter(([name]) => values[name] !== undefined);
  const isCopied = inCopy || named.length >= Math.max(WHOLE.least, WHOLE.share * options.length);
  return named.flatMap(([name, option]) =>
    isGroup(option)
      ? namedIn(option, values[name], [...path, name], isCopied)
      : [{ path: [...path, name], option, isCopied }],
  );
}

export function valueAt(options: unknown, path: readonly string[]): unknown {
  return path.reduce((value, name) => (isRecord(value) ? value[name] : undefined), options);
}
