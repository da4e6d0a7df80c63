import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { OptionError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import { randomSeed } from "../../../core/random.js";
import { isModuleSource, resolveModuleSource } from "../../../vec-env/sources/module-source.js";
import type { RedisOptions } from "../../distributed/redis/address.js";
import { isModulePath } from "../env-source.js";
import { isZooFile, zooSettings } from "../zoo-config/zoo-file.js";
import { presetFor } from "./presets.js";
import { RunFolder } from "./run-folder.js";
import { namesSame, pathIn, readSettings } from "./saved-settings.js";
import { algorithmOf, lastValue, resolveSettings, type Settings } from "./settings.js";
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
  const file = flags.config ? await readSettings(flags.config) : undefined;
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

/** The run to go on with, and its settings. */
export async function planResumedRun(
  flags: TrainFlags,
  given: readonly object[],
): Promise<{ folder: RunFolder; settings: Settings }> {
  const folder = flags.out ? new RunFolder(flags.out) : undefined;
  if (!folder?.holdsRun) {
    throw new OptionError(
      `There is no run to resume in ${flags.out ?? "runs/"}. ` +
        `Give its folder with --out, or leave out --resume to start one.`,
    );
  }
  return { folder, settings: await changeSettings(folder, flags, given) };
}

/** The settings that a folder holds, then a config file's, then the flags. */
export async function changeSettings(
  folder: RunFolder,
  flags: TrainFlags,
  given: readonly object[],
): Promise<Settings> {
  const saved = await readSettings(folder.file("config"));
  const config =
    flags.config && settingsIn(flags.config, await readSettings(flags.config), [saved, ...given]);
  const changes = [config || undefined, ...given];
  const refuseChange = (name: string, before: unknown, after: unknown): void => {
    if (isDeepStrictEqual(before, after) || namesSame(before, after)) return;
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
  return settings;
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
