import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { unrepeatable } from "../core/acting/wrapping.js";
import { OptionError, UsageError } from "../core/errors.js";
import {
  makeVecEnv,
  readPrices,
  type MakeEnvOptions,
  type VecEnv,
  type Prices,
} from "../vec-env/index.js";
import { wrappingOf } from "../vec-env/wrappers/vec/preprocessing-chain.js";
import { SavedModel, type BaseModel } from "../lib/index.js";
import { planBacktest } from "../trading/backtest.js";
import { algorithmOfModel } from "./algorithms.js";
import { envSource } from "./env-source.js";
import { warn } from "./output.js";
import type { PlayingFlags } from "./playing-command.js";
import { asYaml } from "./text-values.js";
import { envOptionsOf } from "./training/env-options.js";
import type { Layer } from "./training/named-files.js";
import { RunFolder } from "./training/run-folder.js";
import { namesSame, readSettings, warnOfMoves } from "./training/saved-settings.js";
import { readSetting, type Settings } from "./training/settings.js";

/** A saved model, and the settings of the run in whose folder it lies. */
export interface SavedRun {
  file: string;
  model: BaseModel;
  run: Layer | undefined;
}

/** The id, if it is a name and no more: Gymnasium imports the module in `gym:module:Env-v0`. */
export function plainId(id: string | undefined): string | undefined {
  return id && /^(gym:)?[\w/-][\w./-]*$/.test(id) ? id : undefined;
}

/** A model's zip as it is, or a run's final model. */
export function modelFile(path: string): string {
  const asRun = new RunFolder(path);
  const { kind } = asRun;
  if (kind === "seeds") {
    const runs = asRun.seedRuns.map((run) => run.path);
    throw new OptionError(
      `${path} holds a run for each seed of --seeds, but one model is needed. ` +
        (runs.length > 0
          ? `Give one of them, such as ${runs[0]}.`
          : `None has begun. To train them: steady-rl train --out ${path} --resume`),
    );
  }
  if (kind === "search" || asRun.has("study")) {
    throw new OptionError(
      `${path} holds a study, whose trials save no models. ` +
        (existsSync(join(path, "best_config.json"))
          ? `To train one: steady-rl train --config ${join(path, "best_config.json")}`
          : `Train one with the settings that it finds.`),
    );
  }
  if (kind !== "run") return path;
  if (asRun.has("model")) return asRun.file("model");
  const saved = [
    asRun.has("bestModel") && asRun.file("bestModel"),
    asRun.hasCheckpoints && `a zip in ${asRun.file("checkpoints")}`,
  ]
    .filter(Boolean)
    .join(" or ");
  throw new OptionError(
    `The run in ${path} has not ended, so it has no model.zip. To finish it: steady-rl train ` +
      `--out ${path} --resume${saved && `\nTo use what it has saved so far, give ${saved}.`}`,
  );
}

/** Loads a model's zip, or a run's final model. `used` is as in `runSettings`. */
export async function openRun(
  path: string,
  algo: string | undefined,
  used: string[] = [],
): Promise<SavedRun> {
  const file = modelFile(path);
  const saved = await SavedModel.read(file);
  const run = await runSettings(file, used);
  const Algorithm = await algorithmOfModel(file, saved, algo, run?.algo);
  return { file, run, model: await Algorithm.load(saved) };
}

/** `openRun`, with an env for the model to play in. The caller closes that. */
export async function openModel(
  path: string,
  flags: PlayingFlags,
): Promise<{ model: BaseModel; env: VecEnv }> {
  const used = flags.prices ? ["envOptions"] : ["envOptions", "prices"];
  const { file, model, run } = await openRun(path, flags.algo, used);
  const source = flags.env === undefined ? plainId(model.envId) : envSource(flags.env);
  if (source === undefined) {
    throw new OptionError(
      `${file} was trained on an env of your own, and a model's file never loads code. ` +
        `Give its module, as in --env ./my-env.js.`,
    );
  }
  const name = typeof source === "string" ? source : String(source.module);
  const ofThisEnv = namesSame(run?.env, name) ? (run as Settings) : undefined;
  // The options that the env had in training.
  const asTrained = ofThisEnv ? envOptionsOf(ofThisEnv, "validation") : {};
  const envOptions =
    name === "Trading-v0"
      ? await tradingOptions(model, flags, run)
      : { ...asTrained, ...(flags.prices && { prices: flags.prices }) };
  const wrappers = readSetting("wrappers", flags.wrappers ?? ofThisEnv?.wrappers);
  const env = await makeVecEnv(source, { seed: flags.seed, envOptions, wrappers });
  const present = wrappingOf(env).map(({ name }) => name);
  const missing = unrepeatable(model.playing.wrapping?.() ?? []).filter(
    (one) => !present.includes(one),
  );
  if (missing.length === 0) return { model, env };
  await env.close();
  throw new UsageError(
    `The model trained under ${missing.join(" and ")}, which this env lacks, so it would play ` +
      `wrongly. Name built-in wrappers with --wrappers. For your own, give --env a module that ` +
      `returns the wrapped env.`,
  );
}

/**
 * The settings of the run in whose folder, or among whose checkpoints, a model lies. It warns if one
 * that is `used` leads to another project's file.
 */
export async function runSettings(
  file: string,
  used: readonly string[],
): Promise<Layer | undefined> {
  const folders = [dirname(file), resolve(file, "..", "..")].map((path) => new RunFolder(path));
  const run = folders.find((folder) => folder.holdsRun);
  if (!run) return undefined;
  const saved = await readSettings(run.file("config"));
  warnOfMoves(saved, (name) => used.includes(name));
  return saved.settings;
}

/** Reads a file of prices. Without a format, it is read as the run read it, if it is the run's own. */
export function readRunPrices(
  path: string,
  format: string | undefined,
  run?: Layer,
): Promise<Prices> {
  const asInRun = namesSame(run?.prices, path) ? run?.priceFormat : undefined;
  return readPrices(path, (format === undefined ? asInRun : asYaml(format)) ?? {});
}

/** A trader plays the given prices as a backtest would, or else its run's validation part. */
async function tradingOptions(
  model: BaseModel,
  flags: PlayingFlags,
  run: Layer | undefined,
): Promise<MakeEnvOptions> {
  const file = flags.prices ?? run?.prices;
  if (typeof file !== "string") {
    throw new OptionError("A model's file holds no prices to trade. Give some with --prices FILE.");
  }
  const prices = await readRunPrices(file, flags.priceFormat, run);
  const { envOptions, warnings } = planBacktest(model, prices, {
    part: flags.prices === undefined ? "validation" : undefined,
  });
  if (flags.prices) for (const warning of warnings) warn(warning);
  return { ...envOptions };
}
