import { parse } from "node:path";
import { FormatError, OptionError, inspect, isRecord, messageOf } from "../../core/index.js";
import { without } from "../../core/options/index.js";
import { ALGORITHMS } from "../../lib/index.js";
import type { Arguments } from "../../interop/import/sb3/arguments.js";
import { findAlgorithm } from "../algorithms.js";
import { isModulePath } from "../env-source.js";
import { warn } from "../output.js";
import { lastValue, resolveSettings } from "../training/settings.js";
import { translateEntry } from "./translate-entry.js";

const ATARI_ID = /^ALE\/|(NoFrameskip|Deterministic)-v\d+$/;

/** The RL Baselines3 Zoo keeps one file for each algorithm, with an entry for each env. */
export function isZooFile(contents: Arguments): boolean {
  const entries = Object.values(without(contents, "envOptions"));
  return entries.some((entry) => isRecord(entry) && "n_timesteps" in entry);
}

/** The settings that a zoo file has for the env and algorithm which the `given` layers name. */
export async function zooSettings(
  path: string,
  entries: Readonly<Record<string, unknown>>,
  given: readonly unknown[],
): Promise<Arguments> {
  const env = lastValue(given, "env");
  const algo = lastValue(given, "algo") ?? algorithmOfFile(path);
  const name = chooseEntry(path, Object.keys(entries), env);
  const Algorithm = await findAlgorithm(algo);
  const { title } = Algorithm.optionSchema;
  try {
    const entry = entries[name];
    if (!isRecord(entry)) throw new FormatError(`it is ${inspect(entry)}, not a set of settings.`);
    const replaced = lastValue(given, "wrappers") ? ["env_wrapper"] : [];
    const settings = { ...translateEntry(title, without(entry, ...replaced)), algo };
    resolveSettings([settings, { env }], Algorithm);
    return settings;
  } catch (cause) {
    if (!(cause instanceof FormatError || cause instanceof OptionError)) throw cause;
    throw new OptionError(`Cannot use the entry ${name} of ${path}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function algorithmOfFile(path: string): string {
  const name = parse(path)
    .name.toLowerCase()
    .replace(/_lstm$/, "");
  if (Object.hasOwn(ALGORITHMS, name)) return name;
  throw new OptionError(
    `${path} has the zoo's form, which does not say what algorithm it is for. Add --algo.`,
  );
}

/** As the zoo does: the env's own entry, or else the one for Atari games, or else the default. */
function chooseEntry(path: string, names: readonly string[], env: unknown): string {
  const listed = `Its entries are ${names.join(", ")}.`;
  if (typeof env !== "string") {
    throw new OptionError(`${path} has settings for each env, so add --env. ${listed}`);
  }
  const id = isModulePath(env) ? parse(env).name : env.replace(/^gym:([\w.]+:)?/, "");
  const name = [id, ATARI_ID.test(id) ? "atari" : "default"].find((key) => names.includes(key));
  if (name === undefined) throw new OptionError(`${path} has no entry for ${id}. ${listed}`);
  if (name === "default") warn(`${path} has no entry for ${id}, so its default is used.`);
  return name;
}
