import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { OptionError, inspect, isRecord, randomSeed } from "../../core/index.js";
import { isGroup, type Option } from "../../core/options/index.js";
import { asVecNormalize } from "../../core/transforms/normalizer.js";
import { isModuleSource, resolveModuleSource } from "../../vec-env/sources/module-source.js";
import type { ModelClass } from "../../lib/index.js";
import type { RedisOptions } from "../../distributed/address.js";
import { builtInAlgorithm, findAlgorithm } from "../algorithms.js";
import { isModulePath } from "../env-source.js";
import { flagOf } from "../option-flags.js";
import { warn } from "../output.js";
import { readTextValues } from "../text-values.js";
import { isZooFile, zooSettings } from "../zoo-config/zoo-file.js";
import { pathIn, FILES, MODULES, type Layer } from "./named-files.js";
import { presetFor } from "./presets.js";
import { RunFolder } from "./run-folder.js";
import { namesSame, readSettings, warnOfMoves, type ChangedFile } from "./saved-settings.js";
import { lastValue, resolveSettings, RUN_SETTINGS, type Settings } from "./settings.js";
import { startingFile, startingModel } from "./starting-model.js";

/** The flags of `train` that are not settings. */
export interface TrainFlags extends RedisOptions {
  out?: string;
  config?: string;
  resume?: boolean;
  preset: boolean;
  quiet?: boolean;
  diagnosis?: boolean;
  seeds?: number;
  jobs?: number;
  seconds?: number;
  targetReward?: number;
  ui?: true | number;
  /** Told where the run is, as training begins. */
  onFolder?: (folder: string, settings: Settings) => void;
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

/** What a command is to train. */
export interface RunPlan {
  Algorithm: ModelClass;
  settings: Settings;
  /**
   * The layers of settings that the user wrote for this command: the flags, and a config of their
   * own. What only repeats a resumed run's settings is left out, since it asks for nothing new.
   */
  typed: unknown[];
  /** For a resumed run: its settings as they were saved, and the names of those that now differ. */
  before?: Settings;
  changed?: string[];
  /** Whether the envs' options differ from the saved ones only in where their files lie. */
  envsMoved?: boolean;
}

/**
 * A run's settings. They start from those of the `resumed` folder, a saved model or a preset. Then
 * come a config file's, and then those `given` as flags.
 */
export async function planRun(
  flags: TrainFlags,
  given: readonly object[],
  resumed?: RunFolder,
): Promise<RunPlan> {
  const config = flags.config ? await readSettings(flags.config) : undefined;
  if (config) warnOfMoves(config, (name) => lastValue(given, name) === undefined);
  const file = config?.settings;
  const isZoo = file !== undefined && isZooFile(file);
  const layers = [file, ...given];
  // A zoo file's settings depend on the env and the algorithm, which `base` may be the one to name.
  const changesTo = async (base: Layer | undefined): Promise<unknown[]> =>
    isZoo ? [await zooSettings(flags.config!, file, [base, ...given]), ...given] : layers;
  const plan = await (resumed
    ? planResumed(resumed, layers, changesTo)
    : planNew(flags.preset && !file, layers, changesTo));

  const schema = plan.Algorithm.optionSchema;
  const typed = (config && !config.isGenerated && !isZoo ? layers : given).map((layer) =>
    withoutRepeats(
      readTextValues(RUN_SETTINGS, readTextValues(schema, layer)),
      plan.before,
      schema,
    ),
  );
  return { ...plan, typed };
}

async function planNew(
  usesPreset: boolean,
  layers: readonly unknown[],
  changesTo: (base: Layer | undefined) => Promise<unknown[]>,
): Promise<Omit<RunPlan, "typed">> {
  const start = await startingModel(layers);
  const changes = await changesTo(start?.settings);
  const known = [start?.settings, ...changes];
  const algo = lastValue(known, "algo");
  const Algorithm = await findAlgorithm(algo);
  const preset =
    usesPreset && !isModulePath(algo)
      ? presetFor(Algorithm.optionSchema.title, lastValue(known, "env"))
      : undefined;
  const scaling = preset && { normalize: asVecNormalize(preset.normalize ?? false) };
  const merged = resolveSettings([preset, scaling, ...known], Algorithm);
  const settings = withFullPaths(start?.complete(merged, changes) ?? merged);
  // A seed that is written down makes every run repeatable.
  return { Algorithm, settings: { ...settings, seed: settings.seed ?? randomSeed() } };
}

async function planResumed(
  folder: RunFolder,
  layers: readonly unknown[],
  changesTo: (base: Layer) => Promise<unknown[]>,
): Promise<Omit<RunPlan, "typed">> {
  const { settings: saved, moved, changedFiles } = await readSettings(folder.file("config"));
  // Once a run has saved, it has no use for the model that it began from.
  const needed = changedFiles.filter(({ setting }) => setting !== "from" || !folder.holdsWork);
  const chosen = checkChangedFiles(folder, needed, (name) => lastValue(layers, name) !== undefined);
  const isSame = (name: string, before: unknown, after: unknown): boolean =>
    chosen.includes(name) || isDeepStrictEqual(before, after) || namesSame(before, after);
  const refuseChange = (name: string, before: unknown, after: unknown): void => {
    if (isSame(name, before, after)) return;
    throw new OptionError(
      `The run in ${folder.path} has the ${name === "algo" ? "algorithm" : name} ` +
        `${inspect(before)}, which --resume cannot change to ${inspect(after)}. ` +
        `Name the run you mean with --out, or start a new one.`,
    );
  };
  const changes = await changesTo(saved);
  const algo = lastValue([saved, ...changes], "algo");
  const nameOf = (one: unknown): unknown =>
    isModulePath(one) ? one : builtInAlgorithm(one).optionSchema.title;
  refuseChange("algo", nameOf(saved.algo), nameOf(algo));
  const Algorithm = await findAlgorithm(algo);
  const before = resolveSettings([saved], Algorithm);
  const merged = resolveSettings([saved, ...changes], Algorithm);
  const { env, policy, prices, expertDataset, augment, policyKwargs } = merged;
  const extractor = (policyKwargs as Layer | undefined)?.extractor;
  checkFilesAreThere(folder, { env, policy, prices, expertDataset, augment, extractor });
  // The command that began a run under a VecNormalize goes on with it.
  const repeats = isDeepStrictEqual(asVecNormalize(merged.normalize), before.normalize);
  const { normalize } = repeats ? before : merged;
  const settings: Settings = {
    ...withFullPaths(merged),
    normalize,
    seed: merged.seed ?? before.seed,
  };
  for (const name of FIXED) refuseChange(name, before[name], settings[name]);
  const changed = Object.keys(before).filter((name) => !isSame(name, before[name], settings[name]));
  const envsMoved =
    !["envOptions", "priceFormat"].some((name) => changed.includes(name)) &&
    (moved.some((name) => name === "envOptions" || name === "prices") ||
      before.prices !== settings.prices);
  return { Algorithm, settings, before, changed, envsMoved };
}

/** The algorithm that these flags lead to, if it is a module's. */
export async function ownAlgorithm(flags: Layer): Promise<ModelClass | undefined> {
  const { config, resume, out = resume && RunFolder.latest()?.path } = flags;
  let { algo } = flags;
  if (typeof config === "string") algo ??= (await readSettings(config)).settings.algo;
  const folder = resume && typeof out === "string" ? new RunFolder(out) : undefined;
  if (!algo && folder?.kind && folder.has("config")) {
    const { settings, changedFiles } = await readSettings(folder.file("config"));
    // Another project's module must be refused before it has run.
    const others = changedFiles.filter(
      ({ setting, kind }) => setting === "algo" && kind === "other",
    );
    checkChangedFiles(folder, others, () => false);
    checkFilesAreThere(folder, { algo: (algo = settings.algo) });
  }
  return isModulePath(algo) ? findAlgorithm(algo) : undefined;
}

/**
 * Refuses to go on with another project's file, unless the user has named the file to take. Gives
 * the settings for which they have.
 */
export function checkChangedFiles(
  folder: RunFolder,
  changedFiles: readonly ChangedFile[],
  isGiven: (setting: string) => boolean,
): string[] {
  const others = changedFiles.filter(({ kind }) => kind === "other");
  for (const { setting, path, message } of others.filter((one) => !isGiven(one.setting))) {
    const advice = [...MODULES, ...FILES].includes(setting)
      ? `add ${flagOf([setting])} ${path}`
      : `give ${flagOf([setting])} again, with that path`;
    throw new OptionError(
      `The run in ${folder.path} has moved, and ${message} If that is the file you mean, ` +
        `${advice}. Or give the path of the right one in the same way.`,
    );
  }
  for (const { message } of changedFiles) warn(message);
  return others.map(({ setting }) => setting);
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

function checkFilesAreThere(folder: RunFolder, files: Layer): void {
  for (const [name, value] of Object.entries(files)) {
    const path = pathIn(isModuleSource(value) ? value.module : value);
    if (path === undefined || existsSync(path)) continue;
    const place = isModuleSource(value) ? '"{module: PATH}"' : "PATH";
    throw new OptionError(
      `The run in ${folder.path} needs ${path}, which is not there. If the file has moved, ` +
        `add --${name} ${place}.`,
    );
  }
}

/** So that the run can be resumed from any working directory. */
function withFullPaths(settings: Settings): Settings {
  const full = (text: string): string =>
    isModulePath(text) && !text.startsWith("file:") ? resolve(text) : text;
  const kwargs = settings.policyKwargs as Layer | undefined;
  const extractor = kwargs?.extractor;
  const augment =
    typeof settings.augment === "string" ? { module: settings.augment } : settings.augment;
  return {
    ...settings,
    ...(isModuleSource(augment) && { augment: resolveModuleSource(augment) }),
    ...(isModuleSource(extractor) && {
      policyKwargs: { ...kwargs, extractor: resolveModuleSource(extractor) },
    }),
    ...(typeof settings.expertDataset === "string" && {
      expertDataset: resolve(settings.expertDataset),
    }),
    prices: settings.prices && resolve(settings.prices),
    from: settings.from && startingFile(settings.from),
    algo: full(settings.algo),
    env: full(settings.env),
    policy: full(settings.policy),
  };
}
