import { ActorCritic } from "../../policies/actor-critic.js";
import type { ActorCriticOptions, PolicyName } from "../../policies/actor-critic.js";
import type { Spaces } from "../../policies/policy.js";

/** The part of a definition that A3C and IMPALA share. */
export const ACTOR_DEFINITION = {
  logInterval: 100,
  moduleOptions: ["augment"],
  createPolicy: (
    name: PolicyName,
    spaces: Spaces,
    { policyKwargs, useSde }: { policyKwargs: ActorCriticOptions; useSde: boolean },
  ): ActorCritic => new ActorCritic(name, spaces, { ...policyKwargs, useSde }),
};

/** Steps that workers have taken are not saved, so their collector has no state. */
export const NO_COLLECTOR = {
  getState: (): Record<string, never> => ({}),
  setState: (): void => {},
};
