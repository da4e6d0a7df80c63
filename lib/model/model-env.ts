import type { Wrapping } from "../../core/acting/wrapping.js";
import { OptionError, SpaceError, UsageError } from "../../core/errors.js";
import { isSpace } from "../../core/spaces/space.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { Spaces } from "../../policies/policy.js";
import { toVecEnv } from "../../vec-env/dummy-vec-env.js";
import type { Env } from "../../vec-env/env.js";
import { isVecEnv } from "../../vec-env/vec-env.js";
import type { OwnVecEnv, VecEnv } from "../../vec-env/vec-env.js";
import { adaptEnv, wrappingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import { observationsFit } from "../../core/acting/observation-fit.js";
import { BareVecEnv } from "./bare-vec-env.js";
import { isMultiAgentEnv, type MultiAgentEnv } from "../../vec-env/multi-agent/multi-agent-env.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";
import type { Algorithm } from "./algorithm.js";

/** A VecEnv, one env, or an id such as `"CartPole-v1"`. */
export type EnvLike = OwnVecEnv | Env | MultiAgentEnv | string;

/** Whether it has the two spaces and cannot be played, as a dataset cannot. */
export function isOnlySpaces(given: unknown): given is Spaces {
  const { observationSpace, actionSpace, reset, step } = Object(given) as Partial<Env>;
  return isSpace(observationSpace) && isSpace(actionSpace) && !reset && !step;
}

/** An env to build networks for, which is never played. */
export function standIn({ observationSpace, actionSpace }: Spaces): Env {
  const refuse = (): never => {
    throw new UsageError("The model was given only spaces, so it has no env to play.");
  };
  return { observationSpace, actionSpace, reset: refuse, step: refuse };
}

export function toTrainingEnv(given: EnvLike): VecEnv {
  const isBare =
    !isVecEnv(given) &&
    !isMultiAgentEnv(given) &&
    typeof (given as Env | undefined)?.step === "function";
  return isBare ? new BareVecEnv(given as Env) : toVecEnv(given);
}

export function checkManyAgents({ data, optionSchema }: Algorithm, env: VecEnv): void {
  if (!data.takesManyAgents && worldsOf(env)) throw onlyOneAgent(optionSchema.title);
}

export function onlyOneAgent(algorithm: string): OptionError {
  return new OptionError(
    `${algorithm} cannot learn in a world of many agents. Use PPO2, A2C, DQN or SAC.`,
  );
}

/** Puts a model's VecNormalize and frame stack around `given` where it lacks them, and checks the fit. */
export function fitEnv(
  given: VecEnv,
  spaces: Spaces,
  preprocessing: Preprocessing,
): { env: VecEnv; preprocessing: Preprocessing; wrapping: Wrapping } {
  if (!given.autoReset) {
    throw new OptionError(
      "The env has autoReset: false, but training needs envs that start their next episode " +
        "themselves. Make it without that option.",
    );
  }
  if (!given.actionSpace.equals(spaces.actionSpace)) {
    throw mismatch("actions", given.actionSpace.toString(), spaces.actionSpace.toString());
  }
  const adapted = adaptEnv(given, preprocessing);
  const { observationSpace } = adapted.env;
  const needed = preprocessing.isOwn ? preprocessing.inputSpace : spaces.observationSpace;
  if (!observationsFit(observationSpace, needed)) {
    throw mismatch("observations", observationSpace.toString(), needed.toString());
  }
  return { ...adapted, wrapping: wrappingOf(given) };
}

function mismatch(what: string, given: string, expected: string): SpaceError {
  return new SpaceError(
    `The env's ${what} are ${given}, but the model's are ${expected}. Use an env that matches, with ` +
      `the wrappers of training, or make a new model and copy what fits with setParameters(parameters, { exactMatch: false }).`,
  );
}
