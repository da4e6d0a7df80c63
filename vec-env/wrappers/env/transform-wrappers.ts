import { inUnitsOf } from "../../../core/acting/rescaled-actions.js";
import { andThen } from "../../../core/and-then.js";
import { checkResetResult, checkStepResult } from "../../stepping/env-results.js";
import type { Awaitable, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { EnvWrapper } from "./env-wrapper.js";

/** Changes each observation. Set `observationSpace` in the constructor if it changes too. */
export abstract class ObservationWrapper<Observation = unknown> extends EnvWrapper<Observation> {
  protected abstract observation(observation: unknown): Observation;

  override reset(options?: ResetOptions): Awaitable<ResetResult<Observation>> {
    return andThen(this.env.reset(options), (result) => {
      checkResetResult(result);
      return this.#transform(result);
    });
  }

  override step(action: unknown): Awaitable<StepResult<Observation>> {
    return andThen(this.env.step(action), (result) => {
      checkStepResult(result);
      return this.#transform(result);
    });
  }

  #transform<Result extends ResetResult>(result: Result): Result & { observation: Observation } {
    return { ...result, observation: this.observation(result.observation) };
  }
}

/** Changes each action on its way in. Set `actionSpace` in the constructor if it changes too. */
export abstract class ActionWrapper<Action = unknown> extends EnvWrapper<unknown, Action> {
  protected abstract action(action: Action): unknown;

  override step(action: Action): Awaitable<StepResult> {
    return this.env.step(this.action(inUnitsOf(this.actionSpace, action)));
  }
}

/** Changes each reward that the agent learns from. Episode statistics keep the env's own. */
export abstract class RewardWrapper extends EnvWrapper {
  protected abstract reward(reward: number): number;

  override step(action: unknown): Awaitable<StepResult> {
    return andThen(this.env.step(action), (result) => {
      // Clipping must not hide a NaN or a missing reward.
      checkStepResult(result);
      const rawReward = result.rawReward ?? result.reward;
      return { ...result, reward: this.reward(result.reward), rawReward };
    });
  }
}
