import type { PolicyName } from "../../../policies/architecture.js";
import { makeVecEnv, VecFrameStack, VecNormalize, type VecEnv } from "../../../vec-env/index.js";
import type { BaseModel } from "../../model/base-model.js";
import { envSource, isModulePath } from "../env-source.js";
import { envOptionsOf } from "./env-options.js";
import { loadFurthest } from "./resume.js";
import type { RunFolder } from "./run-folder.js";
import { algorithmNamed, algorithmOptions, type Settings } from "./settings.js";

/** Lends `use` the model that the settings describe and, if it `evaluates`, an env for that. */
export async function withModel<Result>(
  settings: Settings,
  { evaluates, resumed }: { evaluates: boolean; resumed?: RunFolder },
  use: (model: BaseModel, evalEnv: VecEnv | undefined) => Promise<Result>,
): Promise<Result> {
  let env: VecEnv | undefined, evalEnv: VecEnv | undefined, model: BaseModel | undefined;
  try {
    env = await makeEnvs(settings, settings.nEnvs, "train");
    if (evaluates) evalEnv = await makeEvalEnv(settings);
    model = await makeModel(settings, wrap(env, settings), resumed);
    return await use(model, evalEnv);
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

function wrap(bare: VecEnv, { normalize, frameStack, gamma }: Settings): VecEnv {
  // Rewards are scaled by the spread of the same discounted return that the critic learns.
  const options = { gamma: gamma as number, ...(normalize as object) };
  const env = normalize ? new VecNormalize(bare, options) : bare;
  return frameStack > 1 ? new VecFrameStack(env, frameStack) : env;
}

async function makeModel(settings: Settings, env: VecEnv, resumed?: RunFolder): Promise<BaseModel> {
  const Algorithm = algorithmNamed(settings.algo);
  const options = algorithmOptions(settings);
  const custom = isModulePath(settings.policy) ? { module: settings.policy } : undefined;
  const model = resumed && (await loadFurthest(resumed, { ...options, env, policy: custom }));
  return model ?? new Algorithm(custom ?? (settings.policy as PolicyName), env, options);
}
