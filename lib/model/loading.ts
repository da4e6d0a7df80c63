import { BOOLEAN, checkOption, type OptionSchema } from "../../core/options/index.js";
import { CheckpointError, OptionError, inspect, isRecord } from "../../core/index.js";
import type { ActorEnvSource } from "../actors/learner/actor-env-source.js";
import type { BaseModel } from "./base-model.js";
import { isNetworkSource, takeCode } from "./custom/given-code.js";
import type { NetworkSource, PolicySource } from "./custom/given-code.js";
import type { EnvLike } from "./model-env.js";
import type { ModelSource, SavedModel } from "./saved-model.js";

/** What `load` takes beside the algorithm's options, which override the saved ones. */
export interface LoadOptions {
  /** Needed only to train on. */
  env?: EnvLike | ActorEnvSource;
  /** A custom policy, given again. Needed only to train on. */
  policy?: NetworkSource;
  /** Starts new episodes even where the checkpoint could put the envs back in mid-episode. */
  forceReset?: boolean;
}

/** An algorithm's class, such as `PPO2`. */
export interface ModelClass<Instance = BaseModel, Given = Record<string, unknown>> {
  new (policy: PolicySource | SavedModel, env: EnvLike, options?: Given): Instance;
  readonly optionSchema: OptionSchema;
  load(source: ModelSource, options?: NoInfer<Given> & LoadOptions): Promise<NoInfer<Instance>>;
  readonly parametersFor: typeof BaseModel.parametersFor;
  /** Whether it makes its envs itself, in workers, and so takes an `ActorEnvSource` for a VecEnv. */
  readonly takesEnvSource?: boolean;
  /** Whether workers on other machines can play for it. */
  readonly takesRemoteActors?: boolean;
}

/** Builds a model of class `Class` from a checkpoint. */
export function restoreModel<Instance, Given>(
  Class: ModelClass<Instance, Given>,
  saved: SavedModel,
  options?: Given,
): Instance {
  const { title } = Class.optionSchema;
  if (saved.algorithm !== title) {
    throw new CheckpointError(
      `${title}.load was given a model of ${inspect(saved.algorithm)}. Use loadModel(path), ` +
        `which takes any algorithm.`,
    );
  }
  return new Class(saved, undefined as never, options);
}

/** Parts what `load` was given into its own options and changes to the algorithm's. */
export function readLoadOptions(given: unknown): {
  env?: LoadOptions["env"];
  forceReset: boolean;
  overrides: object;
} {
  if (!isRecord(given) || "step" in given) {
    throw new OptionError(`load was given ${inspect(given)} but needs options, such as { env }.`);
  }
  const {
    env,
    forceReset = false,
    policy,
    ...overrides
  } = takeCode(undefined, given).options as LoadOptions;
  if (policy !== undefined && !isNetworkSource(policy)) {
    throw new OptionError(
      `load was given ${inspect(policy)} as policy, but takes only a custom network there.`,
    );
  }
  checkOption("load", "forceReset", forceReset, BOOLEAN);
  return { env, forceReset, overrides };
}
