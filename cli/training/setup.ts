import { OptionError } from "../../core/errors.js";
import type { PolicyName } from "../../policies/architecture.js";
import { makeVecEnv, VecFrameStack, VecNormalize, type VecEnv } from "../../vec-env/index.js";
import { usableCores } from "../../host/workers/core-share.js";
import { checkTradesAlike } from "../../vec-env/trading/provenance.js";
import type { VecNormalizeOptions } from "../../vec-env/wrappers/vec/vec-normalize.js";
import { loadModel } from "../../lib/algorithms/index.js";
import type { ActorEnvSettings } from "../../lib/actors/learner/actor-env-source.js";
import type { BaseModel } from "../../lib/model/base-model.js";
import { GIVEN } from "../../core/options/index.js";
import { envSource, isModulePath } from "../env-source.js";
import { checkSamePrices, envOptionsOf, warnOfNewFill } from "./env-options.js";
import type { Resumption } from "./resume.js";
import { blameText, checkEnvSettings } from "./setting-checks.js";
import { algorithmNamed, algorithmOptions, lastValue, type Settings } from "./settings.js";

/** What a model is made from beside its settings. */
export interface ModelOrigin {
  resumed?: Resumption;
  /** The layers of settings that the user gave in this command, which must all have an effect. */
  typed?: readonly unknown[];
}

/** Lends `use` the model that the settings describe and, if it `evaluates`, an env for that. */
export async function withModel<Result>(
  settings: Settings,
  { evaluates, ...origin }: ModelOrigin & { evaluates: boolean },
  use: (model: BaseModel, evalEnv: VecEnv | undefined) => Promise<Result>,
): Promise<Result> {
  const resumed = origin.resumed?.folder;
  let env: VecEnv | undefined, evalEnv: VecEnv | undefined, model: BaseModel | undefined;
  try {
    checkEnvSettings(settings);
    const { takesEnvSource } = algorithmNamed(settings.algo);
    if (!takesEnvSource) env = await makeEnvs(settings, settings.nEnvs, "train");
    if (evaluates) evalEnv = await makeEvalEnv(settings);
    // A saved model adds its own normaliser and frame stack.
    const added = settings.from ? { ...settings, normalize: false, frameStack: 1 } : settings;
    model = await (env
      ? makeModel(settings, wrap(env, added, origin), origin)
      : makeModel(shareEnvs(settings), actorEnvSource(added, origin), origin));
    // Until a run has saved, its starting model knows only other prices.
    const first = resumed && settings.from ? await resumed.firstTimestep(model.numTimesteps) : 0;
    if (resumed && model.numTimesteps > first) {
      checkSamePrices(model, settings);
      warnOfNewFill(model);
    }
    if (settings.from) checkTradesAlike(model.provenance, model.getEnv()?.provenance ?? []);
    return await use(model, evalEnv);
  } catch (error) {
    throw model ? error : blameText(error, settings);
  } finally {
    model?.dispose();
    await Promise.all([env?.close(), evalEnv?.close()]);
  }
}

export function makeEvalEnv(settings: Settings): Promise<VecEnv> {
  return makeEnvs(settings, 1, "validation");
}

function makeEnvs(settings: Settings, nEnvs: number, use: "train" | "validation"): Promise<VecEnv> {
  const { env, seed, vecEnv, wrappers } = settings;
  return makeVecEnv(envSource(env), {
    nEnvs,
    vecEnv,
    wrappers,
    seed: seed!,
    envOptions: envOptionsOf(settings, use),
  });
}

function wrap(bare: VecEnv, settings: Settings, origin: ModelOrigin): VecEnv {
  const { normalize, frameStack } = settings;
  const env = normalize ? new VecNormalize(bare, normalizeOptions(settings, origin)) : bare;
  return frameStack > 1 ? new VecFrameStack(env, frameStack) : env;
}

/** Rewards are scaled by the spread of the same discounted return that the critic learns. */
function normalizeOptions(
  { normalize, gamma }: Settings,
  { typed = [] }: ModelOrigin,
): VecNormalizeOptions {
  const options: VecNormalizeOptions = { gamma: gamma as number, ...(normalize as object) };
  // Saved settings may hold these, which VecNormalize refuses where they have no effect.
  const isIdle = options.normObs === false && lastValue(typed, "normalize") === undefined;
  return isIdle ? { ...options, clipObs: undefined, normObsKeys: undefined } : options;
}

function actorEnvSource(settings: Settings, origin: ModelOrigin): ActorEnvSettings {
  const { env, wrappers, normalize, frameStack } = settings;
  return {
    source: envSource(env),
    envOptions: envOptionsOf(settings, "train"),
    wrappers,
    normalize: normalize && normalizeOptions(settings, origin),
    frameStack,
  };
}

/** Where workers make the envs, `nEnvs` is shared among them. */
function shareEnvs(settings: Settings): Settings {
  const { algo, nEnvs, vecEnv } = settings;
  if (vecEnv !== "dummy") {
    throw new OptionError(
      `${algo} has workers of its own, so it takes no --vec-env. Use --n-workers.`,
    );
  }
  if (nEnvs === 1) return settings;
  const nWorkers = (settings.nWorkers as number | null) ?? Math.min(usableCores(), nEnvs);
  return { ...settings, nWorkers, envsPerWorker: Math.ceil(nEnvs / Math.max(1, nWorkers)) };
}

async function makeModel(
  settings: Settings,
  env: VecEnv | ActorEnvSettings,
  { resumed, typed = [] }: ModelOrigin,
): Promise<BaseModel> {
  const Algorithm = algorithmNamed(settings.algo);
  const options = { ...algorithmOptions(settings), [GIVEN]: typed };
  const custom = isModulePath(settings.policy) ? { module: settings.policy } : undefined;
  const loadOptions = { ...options, env, policy: custom };
  const model = await resumed?.load(Algorithm, loadOptions);
  if (model) return model;
  if (settings.from) {
    // A schedule that was given must begin anew also where a kill came before the first save.
    const given = [...(resumed?.folder.firstTyped ?? []), ...typed];
    return loadModel(settings.from, { ...loadOptions, [GIVEN]: given, forceReset: true });
  }
  return new Algorithm(custom ?? (settings.policy as PolicyName), env as VecEnv, options);
}
