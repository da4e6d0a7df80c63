import { COUNT, checkKnownOptions, checkOption, rule } from "../../../core/options/index.js";
import { OptionError, isRecord, isThenable } from "../../../core/index.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { checkNotInWorker } from "../../../host/workers/worker-mark.js";
import { resolveSource } from "../../../vec-env/sources/env-recipe.js";
import { cloneOptions } from "../../../vec-env/sources/module-source.js";
import type { MakeEnvOptions } from "../../../vec-env/sources/registry.js";
import { isVecEnv, type VecEnv } from "../../../vec-env/vec-env.js";
import { resolveWrappers } from "../../../vec-env/wrappers/env/apply-wrappers.js";
import type { WrapperSource } from "../../../vec-env/wrappers/env/apply-wrappers.js";
import { givenEnv } from "../../../vec-env/wrappers/vec/normalized-view.js";
import { vecLayersOf } from "../../../vec-env/wrappers/vec/transform-layers.js";
import { VecFrameStack } from "../../../vec-env/wrappers/vec/vec-frame-stack.js";
import { VecNormalize } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import type { VecNormalizeOptions } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import { countWorkers, type ActorOptions } from "../options.js";
import { probeEnv } from "../local/probe-env.js";
import { ActorEnvs, type EnvPlan } from "./actor-envs.js";
import { isMultiAgentEnv } from "../../../vec-env/multi-agent/multi-agent-env.js";
import { worldsOf } from "../../../vec-env/multi-agent/multi-agent-vec-env.js";
import { onlyOneAgent } from "../../model/model-env.js";

/** An env source, with what `makeVecEnv` and the VecEnv wrappers would add to it. */
export interface ActorEnvSettings {
  source: string | ModuleSource;
  envOptions?: MakeEnvOptions;
  wrappers?: readonly WrapperSource[];
  /** True, or VecNormalize's options. All workers share the statistics. */
  normalize?: boolean | VecNormalizeOptions;
  /** Stacks this many observations. */
  frameStack?: number;
}

/** An env that workers can make. */
export type ActorEnvSource = string | ModuleSource | ActorEnvSettings;

const SETTINGS = ["source", "envOptions", "wrappers", "normalize", "frameStack"];
const NORMALIZE = rule(
  "true, false or VecNormalize's options",
  (value) => typeof value === "boolean" || isRecord(value),
);

/** The stand-in for the workers' envs, under the wrappers whose work each worker repeats. */
export function toActorEnvs(owner: string, given: unknown, options?: ActorOptions): VecEnv {
  if (isMultiAgentEnv(given) || (isVecEnv(given) && worldsOf(given))) throw onlyOneAgent(owner);
  const numEnvs = options ? Math.max(1, countWorkers(options)) * options.envsPerWorker : 1;
  const known = isVecEnv(given) ? actorEnvsOf(given) : undefined;
  if (known && options && known.numEnvs === numEnvs) return given as VecEnv;
  const plan = known?.plan ?? planEnv(owner, given);
  const { normalize, frameStack } = plan;
  const bare = new ActorEnvs(plan, numEnvs, known);
  const env = normalize ? new VecNormalize(bare, normalize === true ? {} : normalize) : bare;
  return frameStack > 1 ? new VecFrameStack(env, frameStack) : env;
}

export function actorEnvsOf(env: VecEnv): ActorEnvs | undefined {
  const layers = vecLayersOf(givenEnv(env));
  const bare = layers.pop();
  const isRepeatable = (layer: VecEnv): boolean =>
    layer instanceof VecNormalize || layer instanceof VecFrameStack;
  return bare instanceof ActorEnvs && layers.every(isRepeatable) ? bare : undefined;
}

function planEnv(owner: string, given: unknown): EnvPlan {
  checkNotInWorker(`model of ${owner}`);
  if (isThenable(given) || typeof (given as Partial<VecEnv> | undefined)?.step === "function") {
    throw new OptionError(
      `${owner} makes its envs in its workers, so it takes no env or VecEnv that is already made. ` +
        `Give an id such as "CartPole-v1", a module such as { module: "./my-env.js" }, or ` +
        `{ ${SETTINGS.join(", ")} }, and the options nWorkers and envsPerWorker.`,
    );
  }
  const settings = (isRecord(given) && "source" in given
    ? given
    : { source: given }) as unknown as ActorEnvSettings;
  checkKnownOptions(`${owner}'s env`, settings, SETTINGS);
  const { envOptions = {}, wrappers = [], normalize = false, frameStack = 1 } = settings;
  checkOption(owner, "envOptions", envOptions, rule("an object", isRecord));
  checkOption(owner, "normalize", normalize, NORMALIZE);
  checkOption(owner, "frameStack", frameStack, COUNT);
  const recipe = {
    source: resolveSource(settings.source),
    envOptions: cloneOptions(envOptions),
    wrappers: resolveWrappers(wrappers),
  };
  if ([recipe.source, ...recipe.wrappers].some((part) => typeof part === "function")) {
    throw new OptionError(
      `${owner} cannot send a function to its workers. Export the env or wrapper from a file, as ` +
        `in export default class MyEnv { … }, and name that file: { module: "./my-env.js" }.`,
    );
  }
  const envId = typeof settings.source === "string" ? settings.source : undefined;
  return { recipe, envId, normalize, frameStack, facts: probeEnv(recipe) };
}
