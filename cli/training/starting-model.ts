import { resolve } from "node:path";
import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import { isRecord } from "../../core/serializable.js";
import { tradingProvenance } from "../../vec-env/trading/provenance.js";
import { without } from "../../interop/import/sb3/arguments.js";
import { SavedModel } from "../../lib/model/saved-model.js";
import { resolveOptions, restoreOptions, stillMissing } from "../../core/options/index.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { isModulePath } from "../env-source.js";
import { flagOf } from "../option-flags.js";
import { modelFile, plainId, runSettings } from "../saved-run.js";
import { readTextValues } from "../text-values.js";
import { namesSame } from "./saved-settings.js";
import { RUN_SETTINGS, algorithmNamed, algorithmOf, lastValue } from "./settings.js";
import type { Settings } from "./settings.js";

type Layer = Readonly<Record<string, unknown>>;

/** Each run chooses these anew. Above all, it must not write to the logs of the last one. */
const PER_RUN = ["seed", "engine", "threads", "blas", "verbose", "tensorboardLog", "logDir"];
/** What the model's file lacks, and its run's folder tells. */
const OF_THE_ENV = ["nEnvs", "envOptions", "wrappers"];
const OF_THE_PRICES = ["prices", "priceFormat", "split"];

/** The zip that `--from` stands for, which may name a run's folder. */
export function startingFile(from: string): string {
  return resolve(checkpointPath(modelFile(from)));
}

/** The saved model that `--from` names, and what it settles about a new run. */
export class StartingModel {
  /** The settings that the model was trained with, as far as they are known. */
  readonly settings: Layer;
  readonly #file: string;
  readonly #saved: SavedModel;
  /** Options that were functions, which no file holds. */
  readonly #missing: string[];

  /** The model that the last of these layers of settings names, if any. */
  static async namedIn(layers: readonly unknown[]): Promise<StartingModel | undefined> {
    const named = layers.filter(isRecord).findLast((layer) => layer.from !== undefined);
    const from =
      named &&
      resolveOptions(RUN_SETTINGS, readTextValues(RUN_SETTINGS, { from: named.from })).from;
    if (!from) return undefined;
    const file = startingFile(from);
    const used = ["envOptions", "prices"].filter((name) => lastValue(layers, name) === undefined);
    const run = await runSettings(file, used);
    return new StartingModel(file, await SavedModel.read(file), run, layers);
  }

  private constructor(
    file: string,
    saved: SavedModel,
    run: Layer | undefined,
    layers: readonly unknown[],
  ) {
    const { optionSchema } = algorithmNamed(saved.algorithm);
    const { options, missing } = restoreOptions(optionSchema, saved.state.raw("options"));
    const algo = saved.algorithm.toLowerCase();
    this.#file = file;
    this.#saved = saved;
    this.#missing = missing;
    this.#checkSame(
      "algorithm",
      saved.algorithm,
      algorithmOf([{ algo }, ...layers]).optionSchema.title,
    );

    const [env, prices] = ["env", "prices"].map((name) => lastValue(layers, name));
    // A setting that looks like a path would be imported, and a model's file never loads code.
    const savedId = isModulePath(saved.envId ?? "") ? undefined : plainId(saved.envId);
    const inherited =
      !run || !namesSame(run.env, env ?? savedId)
        ? []
        : !prices || namesSame(run.prices, prices)
          ? [...OF_THE_ENV, ...OF_THE_PRICES]
          : OF_THE_ENV;
    this.settings = {
      ...without(options, PER_RUN),
      ...Object.fromEntries(inherited.map((name) => [name, run![name]])),
      algo,
      env: savedId,
      policy: /^\w+$/.test(saved.policy) ? saved.policy : undefined,
      normalize: saved.preprocessing.normalizer !== undefined,
      frameStack: saved.preprocessing.stack?.nStack ?? 1,
    };
  }

  /** Checks the settings that the user's `changes` have led to, and completes them. */
  settle(settings: Settings, changes: readonly unknown[]): Settings {
    const { policy, normalize, frameStack } = this.settings;
    if (!isModulePath(settings.policy)) this.#checkSame("policy", policy, settings.policy);
    this.#checkSame("normalize", normalize, Boolean(settings.normalize));
    this.#checkSame("frameStack", frameStack, settings.frameStack);
    const missing = changes.reduce(stillMissing, this.#missing);
    if (missing.length > 0) {
      throw new OptionError(
        `${this.#file} does not hold its ${missing.join(" or ")}, since code is not saved. To ` +
          `train on, add ${missing.map((name) => flagOf(name.split("."))).join(" and ")}.`,
      );
    }
    return { ...settings, envOptions: this.#envOptions(settings) };
  }

  /** A trader keeps its statistics on new prices too, so that its inputs keep their scale. */
  #envOptions({ env, envOptions }: Settings): Settings["envOptions"] {
    const provenance = this.#saved.state.raw("provenance");
    const traded = Array.isArray(provenance) ? tradingProvenance(provenance).at(-1) : undefined;
    if (env !== "Trading-v0" || !traded) return envOptions;
    // Which column is traded, and where orders are filled, depend on the columns of the new file.
    return { ...without(traded.settings, ["price", "fill"]), ...envOptions };
  }

  #checkSame(name: string, saved: unknown, given: unknown): void {
    if (saved === given) return;
    throw new OptionError(
      `${this.#file} has the ${name} ${inspect(saved)}, which --from cannot change to ` +
        `${inspect(given)}. Leave that setting out, or start without --from.`,
    );
  }
}
