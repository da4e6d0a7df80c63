import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { randomSeed } from "../../core/random.js";
import { isRecord } from "../../core/serializable.js";
import { isModuleSource, resolveModuleSource } from "../../vec-env/sources/module-source.js";
import type { RedisOptions } from "../../distributed/address.js";
import { readConfigFile } from "../../host/files/config-file.js";
import { isGroup, type Option } from "../../core/options/index.js";
import { isModulePath } from "../env-source.js";
import { flagOf } from "../option-flags.js";
import { warn } from "../output.js";
import { readTextValues } from "../text-values.js";
import { isZooFile, zooSettings } from "../zoo-config/zoo-file.js";
import { pathIn } from "./named-files.js";
import { presetFor } from "./presets.js";
import type { RunFolder } from "./run-folder.js";
import { followSettings, namesSame, readSettings, type Surprise } from "./saved-settings.js";
import {
  algorithmOf,
  lastValue,
  resolveSettings,
  RUN_SETTINGS,
  type Settings,
} from "./settings.js";
import { StartingModel, startingFile } from "./starting-model.js";

/** The flags of `train` that are not settings. */
export interface TrainFlags extends RedisOptions {
  out?: string;
  config?: string;
  resume?: boolean;
  preset: boolean;
  quiet?: boolean;
  seeds?: number;
  jobs?: number;
}

/** What a run is made of, so `--resume` cannot change it. */
const FIXED = [
  "env",
  "policy",
  "from",
  "wrappers",
  "normalize",
  "frameStack",
  "seed",
  "prices",
  "split",
];

/** The settings of a new run: a preset, a model to start from or a config file, then the flags. */
export async function planNewRun(flags: TrainFlags, given: readonly object[]): Promise<Settings> {
  const file = await readConfig(flags, given);
  const start = await StartingModel.namedIn([file, ...given]);
  const known = [start?.settings, ...given];
  const preset =
    flags.preset && !file
      ? presetFor(algorithmOf(known).optionSchema.title, lastValue(known, "env"))
      : undefined;
  const changes = [file && settingsIn(flags.config!, file, known), ...given];
  const merged = resolveSettings([preset, start?.settings, ...changes]);
  const settings = withFullPath(start?.settle(merged, changes) ?? merged);
  // A seed that is written down makes every run repeatable.
  return { ...settings, seed: settings.seed ?? randomSeed() };
}

/** A folder's settings, as a command goes on with them. */
export interface ResumedSettings {
  settings: Settings;
  /** As they were saved. */
  before: Settings;
  /** The names of those that differ. */
  changed: string[];
  /** Whether the envs' options differ from the saved ones only in where their files lie. */
  envsMoved: boolean;
}

/** The settings that a folder holds, then a config file's, then the flags. */
export async function changeSettings(
  folder: RunFolder,
  flags: TrainFlags,
  given: readonly object[],
): Promise<ResumedSettings> {
  const { settings: saved, moved, surprises } = await followSettings(folder.file("config"));
  const file = await readConfig(flags, given);
  const changes = [file && settingsIn(flags.config!, file, [saved, ...given]), ...given];
  // Once a run has saved, it has no use for the model that it began from.
  const needed = surprises.filter(({ setting }) => setting !== "from" || !folder.holdsWork);
  const chosen = checkSurprises(folder, needed, (name) => lastValue(changes, name) !== undefined);
  const isSame = (name: string, before: unknown, after: unknown): boolean =>
    chosen.includes(name) || isDeepStrictEqual(before, after) || namesSame(before, after);
  const refuseChange = (name: string, before: unknown, after: unknown): void => {
    if (isSame(name, before, after)) return;
    throw new OptionError(
      `The run in ${folder.path} has the ${name} ${inspect(before)}, which --resume cannot change ` +
        `to ${inspect(after)}. Name the run you mean with --out, or start a new one.`,
    );
  };
  const nameOf = (layers: unknown[]): string => algorithmOf(layers).optionSchema.title;
  refuseChange("algorithm", nameOf([saved]), nameOf([saved, ...changes]));
  const before = resolveSettings([saved]);
  const merged = resolveSettings([saved, ...changes]);
  checkFilesAreThere(folder, merged);
  const after = withFullPath(merged);
  const settings: Settings = { ...after, seed: after.seed ?? before.seed };
  for (const name of FIXED) refuseChange(name, before[name], settings[name]);
  const changed = Object.keys(before).filter((name) => !isSame(name, before[name], settings[name]));
  const envsMoved =
    !["envOptions", "priceFormat"].some((name) => changed.includes(name)) &&
    (moved.some((name) => name === "envOptions" || name === "prices") ||
      before.prices !== settings.prices);
  return { settings, before, changed, envsMoved };
}

/**
 * Refuses to go on with another project's file, unless the user has named the file to take. Gives
 * the settings for which they have.
 */
export function checkSurprises(
  folder: RunFolder,
  surprises: readonly Surprise[],
  isGiven: (setting: string) => boolean,
): string[] {
  for (const { setting, path, kind, message } of surprises) {
    if (kind !== "other" || isGiven(setting)) continue;
    const advice = ["env", "policy", "from", "prices", "objective"].includes(setting)
      ? `add ${flagOf([setting])} ${path}`
      : `give ${flagOf([setting])} again, with that path`;
    throw new OptionError(
      `The run in ${folder.path} has moved, and ${message} If that is the file you mean, ` +
        `${advice}. Or give the path of the right one in the same way.`,
    );
  }
  for (const { message } of surprises) warn(message);
  return surprises.filter(({ kind }) => kind === "other").map(({ setting }) => setting);
}

/**
 * The layers of settings that the user wrote for this command: the flags, and a config of their own.
 * What only repeats a run's settings from `before` is left out, since it asks for nothing new.
 */
export async function typedSettings(
  { config }: TrainFlags,
  given: readonly object[],
  settings: Settings,
  before?: Settings,
): Promise<unknown[]> {
  const file = config ? await readConfigFile(config) : undefined;
  const isOwn = file && !isZooFile(file) && file.writtenIn === undefined;
  const { optionSchema } = algorithmOf([settings]);
  return [...(isOwn ? [file] : []), ...given].map((layer) =>
    withoutRepeats(
      readTextValues(RUN_SETTINGS, readTextValues(optionSchema, layer)),
      before,
      optionSchema,
    ),
  );
}

function withoutRepeats(layer: unknown, before: unknown, group: Option): unknown {
  if (!isGroup(group) || !isRecord(layer) || !isRecord(before)) return layer;
  const entries = Object.entries(layer)
    .filter(([name, value]) => !isDeepStrictEqual(value, before[name]))
    .map(([name, value]) => [
      name,
      withoutRepeats(value, before[name], group.properties[name] ?? {}),
    ]);
  return Object.fromEntries(entries);
}

/** What `--config` holds. */
async function readConfig(
  { config }: TrainFlags,
  given: readonly object[],
): Promise<Readonly<Record<string, unknown>> | undefined> {
  if (!config) return undefined;
  return readSettings(config, (name) => lastValue(given, name) === undefined);
}

function checkFilesAreThere(folder: RunFolder, settings: Settings): void {
  const { env, policy, prices, augment, policyKwargs } = settings;
  const { extractor } = policyKwargs as Record<string, unknown>;
  for (const [name, value] of Object.entries({ env, policy, prices, augment, extractor })) {
    const path = pathIn(isModuleSource(value) ? value.module : value);
    if (path === undefined || existsSync(path)) continue;
    const place = isModuleSource(value) ? '"{module: PATH}"' : "PATH";
    throw new OptionError(
      `The run in ${folder.path} needs ${path}, which is not there. If the file has moved, ` +
        `add --${name} ${place}.`,
    );
  }
}

/** A config file's settings. Those of a zoo file depend on the env and algorithm that `given` names. */
function settingsIn(
  path: string,
  contents: Readonly<Record<string, unknown>>,
  given: readonly unknown[],
): object {
  return isZooFile(contents) ? zooSettings(path, contents, given) : contents;
}

/** So that the run can be resumed from any working directory. */
function withFullPath(settings: Settings): Settings {
  const full = (text: string): string =>
    isModulePath(text) && !text.startsWith("file:") ? resolve(text) : text;
  const kwargs = settings.policyKwargs as Record<string, unknown>;
  const { extractor } = kwargs;
  const policyKwargs = isModuleSource(extractor)
    ? { ...kwargs, extractor: resolveModuleSource(extractor) }
    : kwargs;
  const prices = settings.prices && resolve(settings.prices);
  const augment =
    typeof settings.augment === "string" ? { module: settings.augment } : settings.augment;
  return {
    ...settings,
    ...(isModuleSource(augment) && { augment: resolveModuleSource(augment) }),
    prices,
    from: settings.from && startingFile(settings.from),
    env: full(settings.env),
    policy: full(settings.policy),
    policyKwargs,
  };
}
