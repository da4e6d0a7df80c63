import { VecFrameStack, makeVecEnv } from "../vec-env/index.js";
import type { MakeVecEnvOptions, VecEnv } from "../vec-env/index.js";
import type { EnvRecipe } from "../vec-env/sources/env-recipe.js";
import { runsInPython } from "../vec-env/sources/registry.js";
import { ALGORITHMS, type BaseModel, type PolicyName } from "../lib/index.js";

/** The settings of one run: the algorithm's options, beside these. */
export interface RunSettings {
  algo: "ppo" | "sac";
  policy: PolicyName;
  nEnvs: number;
  vecEnv: NonNullable<MakeVecEnvOptions["vecEnv"]>;
  frameStack: number;
  seed: number;
  scheduleTimesteps: number;
  [option: string]: unknown;
}

/** What `steady-rl train --config` takes. It has no `env` where the command could not name it. */
export interface TrainConfig extends RunSettings {
  env?: string;
  timesteps: number;
}

export function configOf(env: EnvRecipe, settings: RunSettings, timesteps: number): TrainConfig {
  const { source, wrappers = [] } = env;
  const module = typeof source === "object" ? source : undefined;
  const isDefaultExport = module && (module.export ?? "default") === "default";
  const name = typeof source === "string" ? source : isDefaultExport && String(module.module);
  const envOptions = { ...(module?.options as object), ...env.envOptions };
  return {
    ...(name && { env: name }),
    ...(Object.keys(envOptions).length > 0 && { envOptions }),
    ...(wrappers.length > 0 && { wrappers }),
    ...settings,
    timesteps: Math.max(1, timesteps),
  };
}

/** Lends `use` the model that `steady-rl train` makes of these settings. */
export async function withModel<Result>(
  recipe: EnvRecipe,
  { algo, policy, nEnvs, vecEnv, frameStack, ...options }: RunSettings,
  threads: number,
  use: (model: BaseModel) => Promise<Result>,
): Promise<Result> {
  const env = await makeEnvs(recipe, { nEnvs, vecEnv, seed: options.seed }, threads);
  let model: BaseModel | undefined;
  try {
    const stacked = frameStack > 1 ? new VecFrameStack(env, frameStack) : env;
    model = new ALGORITHMS[algo](policy, stacked, { ...options, threads });
    return await use(model);
  } finally {
    model?.dispose();
    await env.close();
  }
}

export function makeEnvs(
  { source, ...envSettings }: EnvRecipe,
  options: Pick<MakeVecEnvOptions, "nEnvs" | "vecEnv" | "seed"> & { nEnvs: number },
  threads: number,
): Promise<VecEnv> {
  const hasWorkers = options.vecEnv !== "dummy" || runsInPython(source);
  const nWorkers = hasWorkers ? Math.min(threads, options.nEnvs) : undefined;
  return makeVecEnv(source, { ...envSettings, ...options, nWorkers });
}
