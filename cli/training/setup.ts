import { OptionError } from "../../core/errors.js";
import { GIVEN } from "../../core/options/index.js";
import { usableCores } from "../../host/workers/core-share.js";
import { makeVecEnv, VecFrameStack, type VecEnv } from "../../vec-env/index.js";
import { checkTradesAlike } from "../../vec-env/trading/provenance.js";
import type { EvaluateOptions } from "../../callbacks/index.js";
import type { ActorEnvSettings, BaseModel, ModelSource, PolicySource } from "../../lib/index.js";
import { findAlgorithm } from "../algorithms.js";
import { envSource, isModulePath } from "../env-source.js";
import { envOptionsOf, checkResumedTrader } from "./env-options.js";
import { loadFurthest, type Resumed } from "./resume.js";
import type { RunFolder } from "./run-folder.js";
import { hintAtQuotes, checkEnvSettings } from "./setting-checks.js";
import { algorithmOptions, type Settings } from "./settings.js";
import { forScoring } from "../../vec-env/multi-agent/constant-sum.js";

/** What a model is made from beside its settings. */
export interface ModelOrigin {
  /** The folder of the run to go on with. */
  folder?: RunFolder;
  /** Whether the envs' options differ from the folder's only in where files lie. */
  envsMoved?: boolean;
  /** The layers of settings that the user gave in this command, which must all have an effect. */
  typed?: readonly unknown[];
}

/** Lends `use` the model that the settings describe and, if it `evaluates`, an env for that. */
export async function withModel<Result>(
  settings: Settings,
  { evaluates, ...origin }: ModelOrigin & { evaluates: boolean },
  use: (model: BaseModel, evalEnv: VecEnv | undefined, resumed?: Resumed) => Promise<Result>,
): Promise<Result> {
  const { folder, envsMoved, typed = [] } = origin;
  let env: VecEnv | undefined, evalEnv: VecEnv | undefined, model: BaseModel | undefined;
  try {
    checkEnvSettings(settings);
    const Algorithm = await findAlgorithm(settings.algo);
    if (!Algorithm.takesEnvSource) env = await makeEnvs(settings, settings.nEnvs, "train");
    if (evaluates) evalEnv = await makeEvalEnv(settings);
    // A saved model adds its own frame stack.
    const frameStack = settings.from ? 1 : settings.frameStack;
    const options = { ...algorithmOptions(env ? settings : shareEnvs(settings)), [GIVEN]: typed };
    const modelEnv = env ? stacked(env, frameStack) : actorEnvSource({ ...settings, frameStack });
    const custom = isModulePath(settings.policy) ? { module: settings.policy } : undefined;
    const load = (source: ModelSource, more?: object): Promise<BaseModel> =>
      Algorithm.load(source, {
        ...options,
        env: modelEnv,
        policy: custom,
        normalize: undefined,
        ...more,
      });

    const resumed = folder && (await loadFurthest(folder, load, envsMoved));
    if (resumed) model = resumed.model;
    else if (settings.from) {
      // A schedule that was given must begin anew also where a kill came before the first save.
      const given = [...(folder?.firstTyped ?? []), ...typed];
      model = await load(settings.from, { [GIVEN]: given, forceReset: true });
      if (model.playing.preprocessing().isOwn) model.setOptions({ normalize: settings.normalize });
    } else
      model = new Algorithm(
        custom ?? (settings.policy as PolicySource),
        modelEnv as VecEnv,
        options,
      );

    // Until a run has saved, its starting model knows only other prices.
    const first = folder && settings.from ? await folder.firstTimestep(model.numTimesteps) : 0;
    if (folder && model.numTimesteps > first) checkResumedTrader(model, settings);
    if (settings.from) checkTradesAlike(model.provenance, model.getEnv()?.provenance ?? []);
    return await use(model, evalEnv, resumed);
  } catch (error) {
    throw model ? error : hintAtQuotes(error, settings);
  } finally {
    model?.dispose();
    await Promise.all([env?.close(), evalEnv?.close()]);
  }
}

/** The options of an evaluation that a run's settings decide. */
export function evaluationOf({ evalEpisodes, evalStepLimit }: Settings): EvaluateOptions {
  return { nEvalEpisodes: evalEpisodes, stepLimit: evalStepLimit ?? undefined };
}

export async function makeEvalEnv(settings: Settings): Promise<VecEnv> {
  const env = await makeEnvs(settings, 1, "validation");
  return forScoring(env).catch(async (error: unknown) => {
    await env.close().catch(() => {});
    throw error;
  });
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

function stacked(env: VecEnv, frames: number): VecEnv {
  return frames > 1 ? new VecFrameStack(env, frames) : env;
}

function actorEnvSource(settings: Settings): ActorEnvSettings {
  const { env, wrappers, frameStack } = settings;
  return {
    source: envSource(env),
    envOptions: envOptionsOf(settings, "train"),
    wrappers,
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
