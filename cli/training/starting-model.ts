import { resolve } from "node:path";
import { OptionError, inspect, isRecord } from "../../core/index.js";
import { restoreOptions, stillMissing, without } from "../../core/options/index.js";
import { asVecNormalize } from "../../core/transforms/normalizer.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { tradingProvenance } from "../../vec-env/trading/provenance.js";
import { SavedModel } from "../../lib/index.js";
import { algorithmOfModel } from "../algorithms.js";
import { isModulePath } from "../env-source.js";
import { flagOf } from "../option-flags.js";
import { modelFile, plainId, runSettings } from "../saved-run.js";
import type { Layer } from "./named-files.js";
import { namesSame } from "./saved-settings.js";
import { lastValue, readSetting, type Settings } from "./settings.js";

/** Each run chooses these anew. Above all, it must not write to the logs of the last one. */
const PER_RUN = ["seed", "engine", "threads", "blas", "verbose", "tensorboardLog", "logDir"];
/** What the model's file lacks, and its run's folder tells. */
const OF_THE_ENV = ["nEnvs", "envOptions", "wrappers"];
const OF_THE_PRICES = ["prices", "priceFormat", "split"];

/** The zip that `--from` stands for, which may name a run's folder. */
export function startingFile(from: string): string {
  return resolve(checkpointPath(modelFile(from)));
}

/** What the saved model that `--from` names decides about a new run. */
export interface StartingModel {
  /** The settings that the model was trained with, as far as they are known. */
  readonly settings: Layer;
  /** Checks the settings that the user's `changes` have led to, and completes them. */
  complete(settings: Settings, changes: readonly unknown[]): Settings;
}

/** The model that the last of these layers of settings names, if any. */
export async function startingModel(
  layers: readonly unknown[],
): Promise<StartingModel | undefined> {
  const named = layers.filter(isRecord).findLast((layer) => layer.from !== undefined);
  const from = readSetting("from", named?.from);
  if (!from) return undefined;
  const file = startingFile(from);
  const given = (name: string): unknown => lastValue(layers, name);
  const run = await runSettings(
    file,
    ["envOptions", "prices"].filter((name) => !given(name)),
  );
  const saved = await SavedModel.read(file);
  const Algorithm = await algorithmOfModel(file, saved, given("algo"), run?.algo);
  const { options, missing } = restoreOptions(Algorithm.optionSchema, saved.options);

  // A setting that looks like a path would be imported, and a model's file never loads code.
  const env = isModulePath(saved.envId) ? undefined : plainId(saved.envId);
  const hasSamePrices = !given("prices") || namesSame(run?.prices, given("prices"));
  const inherited =
    run && namesSame(run.env, given("env") ?? env)
      ? [...OF_THE_ENV, ...(hasSamePrices ? OF_THE_PRICES : [])]
      : [];
  const fixed = {
    policy: /^\w+$/.test(saved.policy) ? saved.policy : undefined,
    normalize: !!options.normalize || saved.preprocessing.normalizer !== undefined,
    frameStack: saved.preprocessing.stack?.nStack ?? 1,
  };
  const checkSame = (name: keyof typeof fixed, value: unknown): void => {
    if (fixed[name] === value) return;
    throw new OptionError(
      `${file} has the ${name} ${inspect(fixed[name])}, which --from cannot change to ` +
        `${inspect(value)}. Leave that setting out, or start without --from.`,
    );
  };
  return {
    settings: {
      ...without(options, ...PER_RUN),
      ...Object.fromEntries(inherited.map((name) => [name, run![name]])),
      ...fixed,
      normalize: options.normalize || asVecNormalize(fixed.normalize),
      algo: given("algo") ?? saved.algorithm.toLowerCase(),
      env,
    },
    complete(settings, changes) {
      if (!isModulePath(settings.policy)) checkSame("policy", settings.policy);
      checkSame("normalize", Boolean(settings.normalize));
      checkSame("frameStack", settings.frameStack);
      const lacking = changes.reduce(stillMissing, missing);
      if (lacking.length === 0) return { ...settings, envOptions: envOptionsFor(saved, settings) };
      throw new OptionError(
        `${file} does not hold its ${lacking.join(" or ")}, since code and datasets are not saved. To ` +
          `train on, add ${lacking.map((name) => flagOf(name.split("."))).join(" and ")}.`,
      );
    },
  };
}

/** A trader keeps its statistics on new prices too, so that its inputs keep their scale. */
function envOptionsFor(saved: SavedModel, { env, envOptions }: Settings): Settings["envOptions"] {
  const traded = tradingProvenance(saved.provenance).at(-1);
  if (env !== "Trading-v0" || !traded) return envOptions;
  // Which column is traded, and where orders are filled, depend on the columns of the new file.
  return { ...without(traded.settings, "price", "fill"), ...envOptions };
}
