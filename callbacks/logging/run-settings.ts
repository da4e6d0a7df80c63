import { readFileSync } from "../../host/node.js";
import { crc32 } from "../../host/platform.js";
import { originOf, type EnvOrigin } from "../../vec-env/sources/env-origin.js";
import type { EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { isModuleSource } from "../../vec-env/sources/module-source.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { transformLayersOf, vecLayersOf } from "../../vec-env/wrappers/vec/transform-layers.js";
import { VecCheckNan } from "../../vec-env/wrappers/vec/vec-check-nan.js";
import { VecFrameStack } from "../../vec-env/wrappers/vec/vec-frame-stack.js";
import { VecMonitor } from "../../vec-env/wrappers/vec/vec-monitor.js";
import { VecNormalize } from "../../vec-env/wrappers/vec/vec-normalize.js";
import { VecVideoRecorder } from "../../vec-env/wrappers/vec/vec-video-recorder.js";
import type { Model } from "../model.js";
import { CODE, settingValue, type SettingValue } from "./setting-value.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";

/** All that is known to shape a run, by name. Null stands for what is not used. */
export type RunSettings = Record<string, SettingValue>;

const LOG_OPTIONS = ["verbose", "tensorboardLog", "logDir"];
const OUR_WRAPPERS: unknown[] = [
  VecNormalize,
  VecFrameStack,
  VecMonitor,
  VecVideoRecorder,
  VecCheckNan,
];

/** A recipe can hold years of prices, and a loop can call `learn` thousands of times. */
const OF_RECIPES = new WeakMap<readonly EnvRecipe[], RunSettings>();

export function settingsOf(model: Model): RunSettings {
  const { algorithm, policyName: policy, seed } = model;
  const { policyKwargs = {}, normalize, ...options } = model.options;
  const { extractor } = policyKwargs as { extractor?: unknown };
  const env = model.getEnv();
  const settings = {
    ...valuesOf({ algorithm, policy }),
    ...(env && settingsOfEnv(env, normalize)),
    ...valuesOf({ ...options, seed }),
    ...valuesOf(policyKwargs as object, "policyKwargs."),
    network: policy === "CustomPolicy" || extractor === "custom" ? `${CODE}of yours` : null,
  };
  return Object.fromEntries(
    Object.entries(settings).filter(([name]) => !LOG_OPTIONS.includes(name)),
  );
}

/** A new object each time that an attribute of the model's envs is set. */
export function envOriginOf(model: Model): EnvOrigin | undefined {
  const env = model.getEnv();
  return env && originOf(worldsOf(env)?.venv ?? vecLayersOf(env).at(-1)!);
}

/** `option` is the model's `normalize`, which leaves the work to a VecNormalize if there is one. */
function settingsOfEnv(env: VecEnv, option: unknown): RunSettings {
  const layers = vecLayersOf(env);
  const bare = layers.pop()!;
  const { recipes, attributes = {} } = originOf(worldsOf(bare)?.venv ?? bare) ?? {};
  const { normalize, stack } = transformLayersOf(env);
  const others = layers
    .map((layer) => layer.constructor)
    .filter((kind) => !OUR_WRAPPERS.includes(kind));
  return {
    ...valuesOf({
      env: env.envId,
      nEnvs: worldsOf(env)?.numWorlds ?? env.numEnvs,
      normalize: normalize?.normalizer.options ?? (option || undefined),
      frameStack: stack?.nStack,
      vecWrappers: others.length > 0 ? others : null,
      data: env.provenance?.length ? env.provenance : null,
    }),
    ...(recipes ? settingsOfRecipes(recipes) : { envSource: `${CODE}of yours` }),
    ...valuesOf(attributes, "env."),
  };
}

function settingsOfRecipes(recipes: readonly EnvRecipe[]): RunSettings {
  if (!OF_RECIPES.has(recipes)) {
    const [{ source, envOptions = {}, wrappers = [] }] = recipes;
    const isUniform = recipes.every((recipe) => recipe.source === source);
    const sources = isUniform
      ? describeSource(source)
      : recipes.map((one) => describeSource(one.source));
    const settings = valuesOf({
      envSource: typeof sources === "string" && isUniform ? null : sources,
      envOptions: Object.keys(envOptions).length > 0 ? envOptions : null,
      wrappers: wrappers.length > 0 ? wrappers.map(describeSource) : null,
    });
    OF_RECIPES.set(recipes, typeof sources === "string" ? { env: sources, ...settings } : settings);
  }
  return OF_RECIPES.get(recipes)!;
}

/** A module goes by its name and its text, which stay the same when a project moves. */
function describeSource(source: unknown): unknown {
  if (!isModuleSource(source)) return source;
  const path = String(source.module);
  try {
    const checksum = crc32(readFileSync(path.startsWith("file:") ? new URL(path) : path));
    return { ...source, module: `${path.split(/[/\\]/).at(-1)} ${checksum.toString(16)}` };
  } catch {
    return source;
  }
}

function valuesOf(values: object, prefix = ""): RunSettings {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [prefix + name, settingValue(value)]),
  );
}
