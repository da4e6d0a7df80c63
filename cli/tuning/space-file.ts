import { OptionError, inspect, isRecord, messageOf } from "../../core/index.js";
import { search, type Dimension, type SearchSpace } from "../../tuning/search-space.js";
import { parseNumber } from "../arguments.js";
import { readConfigFile } from "../../host/files/config-file.js";

const FORMS = "float(0.8, 1), log(1e-5, 1e-2), int(1, 20), logint(10, 1000) or a list of choices";

/** Reads a search space from YAML or JSON. Nested names are joined with dots. */
export async function readSpaceFile(path: string): Promise<SearchSpace> {
  const entries = leavesOf(await readConfigFile(path));
  const space = new Map<string, Dimension>();
  for (const [name, value] of entries) {
    try {
      if (space.has(name)) throw new Error("it is there twice.");
      space.set(name, readDimension(value));
    } catch (error) {
      throw new OptionError(`Cannot read ${name} in the space ${path}: ${messageOf(error)}`);
    }
  }
  if (space.size > 0) return Object.fromEntries(space);
  throw new OptionError(`The space ${path} is empty. Write lines like "gamma: [0.9, 0.99]".`);
}

/** Each value that is not an object, with the names that lead to it joined by dots. */
export function leavesOf(values: object, prefix = ""): [string, unknown][] {
  return Object.entries(values).flatMap(([name, value]): [string, unknown][] =>
    isRecord(value) ? leavesOf(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );
}

function readDimension(value: unknown): Dimension {
  if (Array.isArray(value)) return search.choice(value);
  const call =
    typeof value === "string" && /^\s*(float|log|int|logint)\s*\((.*)\)\s*$/i.exec(value);
  const [, form = "", list = ""] = call || [];
  const kind = form.toLowerCase();
  const [low, high, ...rest] = list.split(",").map(parseNumber);
  if (high === undefined || rest.length > (kind === "int" ? 1 : 0)) {
    throw new Error(
      `it is ${inspect(value)} but must be like ${FORMS}. Fixed values go in --config or a flag.`,
    );
  }
  const log = kind.startsWith("log");
  return kind.endsWith("int")
    ? search.int(low, high, { log, step: rest[0] })
    : search.float(low, high, { log });
}
