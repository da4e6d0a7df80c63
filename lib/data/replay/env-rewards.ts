import { EnvError, messageOf } from "../../../core/errors.js";
import { DummyVecEnv } from "../../../vec-env/dummy-vec-env.js";
import { findMembers } from "../../../vec-env/stepping/env-members.js";
import { layersOf } from "../../../vec-env/stepping/env-results.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import { transformLayersOf } from "../../../vec-env/wrappers/vec/transform-layers.js";
import type { VecEnvWrapper } from "../../../vec-env/wrappers/vec/vec-env-wrapper.js";
import type { RawStep, VecNormalize } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import type { ComputeReward } from "../../buffers/replay/hindsight.js";

/** Ours, and Gymnasium's. */
const METHOD_NAMES = ["computeReward", "compute_reward"];

/** What a replay buffer needs to know about the rewards of an env. */
export class EnvRewards {
  readonly env: VecEnv;
  readonly compute: ComputeReward;
  readonly #normalize: VecNormalize | undefined;

  constructor(env: VecEnv) {
    this.env = env;
    this.compute = directReward(env) ?? remoteReward(env);
    this.#normalize = transformLayersOf(env).normalize;
  }

  get lastStep(): RawStep | undefined {
    return this.#normalize?.lastStep;
  }

  /** The rewards of the latest step, before they were normalised. */
  raw(rewards: Float64Array): Float64Array {
    const normalize = this.#normalize;
    if (!normalize?.normReward) return rewards;
    // A wrapper around VecNormalize may have changed a reward, and that change must count.
    return normalize
      .getOriginalReward()
      .map((original, env) =>
        normalize.normalizeReward(original) === rewards[env]
          ? original
          : normalize.unnormalizeReward(rewards[env]),
      );
  }
}

/** An env on this thread is called without the copies and promises of `envMethod`. */
function directReward(vecEnv: VecEnv): ComputeReward | undefined {
  const inner = (vecEnv as Partial<VecEnvWrapper>).unwrapped ?? vecEnv;
  if (!(inner instanceof DummyVecEnv)) return undefined;
  const [env] = inner.envs;
  const name = METHOD_NAMES.find((name) => layersOf(env).some((layer) => name in layer));
  if (name === undefined) return undefined;
  const members = findMembers(env, name);
  return (achieved, desired) => members.call(name, [achieved, desired, {}]) as number;
}

function remoteReward(env: VecEnv): ComputeReward {
  let found: Promise<string> | undefined;
  return async (achieved, desired) => {
    const call = async (name: string): Promise<number> =>
      (await env.envMethod(name, [achieved, desired, {}], [0]))[0] as number;
    found ??= Promise.any(METHOD_NAMES.map((name) => call(name).then(() => name))).catch(
      (cause: AggregateError) => {
        found = undefined;
        throw new EnvError(
          `Hindsight replay needs the env's method computeReward(achievedGoal, desiredGoal), or ` +
            `compute_reward in Python. ${(cause.errors as unknown[]).map(messageOf).join(" ")}`,
          { cause },
        );
      },
    );
    return call(await found);
  };
}
