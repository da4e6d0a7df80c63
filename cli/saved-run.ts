import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { checkHasWrappers } from "../callbacks/evaluation/bare-play.js";
import { OptionError } from "../core/errors.js";
import { makeVecEnv, type MakeEnvOptions, type VecEnv } from "../vec-env/index.js";
import { loadModel } from "../lib/algorithms/index.js";
import type { BaseModel } from "../lib/model/base-model.js";
import { resolveOptions } from "../core/options/index.js";
import { planBacktest } from "../trading/backtest.js";
import { envSource } from "./env-source.js";
import { warn } from "./output.js";
import { readFlaggedPrices, type PriceFlags } from "./price-flags.js";
import { readTextValues } from "./text-values.js";
import { envOptionsOf } from "./training/env-options.js";
import { RunFolder } from "./training/run-folder.js";
import { namesSame, readSettings } from "./training/saved-settings.js";
import { RUN_SETTINGS, type Settings } from "./training/settings.js";

type RunSettings = Readonly<Record<string, unknown>> | undefined;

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

/** Loads a model's zip, or a run's final model, and makes an env for it. The caller closes that. */
export async function openModel(
  path: string,
  flags: PriceFlags & { env?: string; wrappers?: string; seed?: number },
): Promise<{ model: BaseModel; env: VecEnv }> {
  const file = modelFile(path);
  const model = await loadModel(file);

  const source = flags.env === undefined ? plainId(model.envId) : envSource(flags.env);
  if (source === undefined) {
    throw new OptionError(
      `${file} was trained on an env of your own, and a model's file never loads code. ` +
        `Give its module, as in --env ./my-env.js.`,
    );
  }
  const name = typeof source === "string" ? source : String(source.module);
  const settings = await runSettings(
    file,
    flags.prices ? ["envOptions"] : ["envOptions", "prices"],
  );
  const ofThisEnv = namesSame(settings?.env, name) ? (settings as Settings) : undefined;
  // The options that the env had in training.
  const asTrained = ofThisEnv ? envOptionsOf(ofThisEnv, "validation") : {};
  const envOptions =
    name === "Trading-v0"
      ? await tradingOptions(model, flags, settings)
      : { ...asTrained, ...(flags.prices && { prices: flags.prices }) };
  const wrappers = readWrappers(flags.wrappers ?? ofThisEnv?.wrappers);
  const env = await makeVecEnv(source, { seed: flags.seed, envOptions, wrappers });
  try {
    checkHasWrappers(model, env);
  } catch (error) {
    await env.close();
    throw error;
  }
  return { model, env };
}

/** Checks the built-in wrappers that a flag or a run's settings list. */
export function readWrappers(listed: unknown): Settings["wrappers"] {
  return resolveOptions(RUN_SETTINGS, readTextValues(RUN_SETTINGS, { wrappers: listed })).wrappers;
}

/**
 * The settings of the run in whose folder, or among whose checkpoints, a model lies. It warns if one
 * that is `used` leads to another project's file.
 */
export async function runSettings(
  file: string,
  used: readonly string[] = [],
): Promise<RunSettings> {
  const folders = [dirname(file), resolve(file, "..", "..")].map((path) => new RunFolder(path));
  const run = folders.find((folder) => folder.holdsRun);
  return run && readSettings(run.file("config"), (name) => used.includes(name));
}

/** A trader plays the given prices as a backtest would, or else its run's validation part. */
async function tradingOptions(
  model: BaseModel,
  flags: PriceFlags,
  settings: RunSettings,
): Promise<MakeEnvOptions> {
  const file = flags.prices ?? settings?.prices;
  if (typeof file !== "string") {
    throw new OptionError("A model's file holds no prices to trade. Give some with --prices FILE.");
  }
  const prices = await readFlaggedPrices(file, flags.priceFormat, settings);
  const { envOptions, warnings } = planBacktest(model, prices, {
    part: flags.prices === undefined ? "validation" : undefined,
  });
  if (flags.prices) for (const warning of warnings) warn(warning);
  return { ...envOptions };
}
