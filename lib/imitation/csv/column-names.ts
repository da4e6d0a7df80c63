import { OptionError, inspect, type Dict, type Space } from "../../../core/index.js";
import type { ColumnNames } from "./csv-options.js";

/** What `saveCsv` calls each element of a space, such as `obs_0` or `obs.speed`. */
export function elementNames(prefix: string, { leaves }: Space): string[] {
  return leaves.flatMap(({ path, space: { size } }) => {
    const name = path === "" ? prefix : `${prefix}.${path}`;
    return size === 1 ? [name] : Array.from({ length: size }, (_, i) => `${name}_${i}`);
  });
}

/** A user's names for the elements of a space, in the order of `elementNames`. */
export function givenNames(option: string, given: ColumnNames, space: Space): string[] {
  const refuse = (needed: string): never => {
    throw new OptionError(
      `ExpertDataset.fromCsv was given ${inspect(given)} as ${option}, but ${space.toString()} ` +
        `needs ${needed}.`,
    );
  };
  if (space.type === "Dict" || space.type === "Tuple") {
    const { keys, spaces } = space as Dict;
    const parts = Object(given) as Record<string, ColumnNames>;
    if (Object.keys(parts).length !== keys.length || !keys.every((key) => key in parts))
      refuse(
        space.type === "Dict" ? `names under the keys ${keys.join(", ")}` : "names for each part",
      );
    return keys.flatMap((key) => givenNames(`${option}.${key}`, parts[key], spaces[key]));
  }
  const { size } = space.leaves[0].space;
  const names = ([given] as unknown[]).flat(8);
  if (names.length === size && names.every((name) => typeof name === "string")) return names;
  return refuse(size === 1 ? "one name" : `a list of ${size} names`);
}

/**
 * A name without case, spaces or separators, and without the # that NumPy puts before a header.
 * Accented letters and signs such as ° go too, since an ANSI file has lost them once it is text.
 */
export function looseName(name: string): string {
  return name.replace(/^#|[\s_.\u00a0-\u00ff€\ufffd]/g, "").toLowerCase();
}
