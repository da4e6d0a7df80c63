import { maskedElements } from "../../../core/acting/action-masks.js";
import { inUnitsOf } from "../../../core/acting/rescaled-actions.js";
import { Batch, SpaceError, copyData, type Box, type TypedArray } from "../../../core/index.js";
import { BOOLEAN, COUNT, checkOptions } from "../../../core/options/index.js";
import { checkStepResult } from "../../stepping/env-results.js";
import type { Awaitable, Env, StepResult } from "../../env.js";
import { EnvWrapper } from "./env-wrapper.js";
import { run, settled, type Routine } from "./routine.js";

/** The options of `FrameSkip`. */
export interface FrameSkipOptions {
  /** Steps per action. Defaults to 4. */
  skip?: number;
  /** Observes the larger of each element of the last two frames, which undoes flicker. */
  maxPool?: boolean;
}

/**
 * Repeats each action `skip` times, or until the episode ends or the env's mask forbids it, and adds
 * up the rewards.
 */
export class FrameSkip extends EnvWrapper {
  readonly #skip: number;
  /** With `maxPool`: the last frame but one, and the last. */
  readonly #frames: Batch<TypedArray> | undefined;

  constructor(env: Env, options: FrameSkipOptions = {}) {
    super(env);
    checkOptions("FrameSkip", options, { skip: COUNT, maxPool: BOOLEAN });
    const { skip = 4, maxPool = false } = options;
    if (maxPool && env.observationSpace.type !== "Box") {
      throw new SpaceError(
        `FrameSkip's maxPool needs Box observations, but the env has ${env.observationSpace.toString()}.`,
      );
    }
    this.#skip = skip;
    this.#frames = maxPool && skip > 1 ? new Batch(env.observationSpace as Box, 2) : undefined;
  }

  override step(action: unknown): Awaitable<StepResult> {
    return run(this.#repeat(inUnitsOf(this.actionSpace, action)));
  }

  *#repeat(action: unknown): Routine<StepResult> {
    let reward = 0;
    let rawReward = 0;
    for (let left = this.#skip - 1; ; left--) {
      // An env may change the array that it is given.
      const result = yield* settled(this.env.step(left > 0 ? copyData(action) : action));
      checkStepResult(result);
      reward += result.reward;
      rawReward += result.rawReward ?? result.reward;
      if (left === 0 || result.terminated || result.truncated || !this.#allows(action)) {
        const observation = left === 0 ? this.#pool(result.observation) : result.observation;
        return { ...result, observation, reward, rawReward };
      }
      if (left === 1) this.#frames?.set(0, result.observation);
    }
  }

  #allows(action: unknown): boolean {
    if (!this.env.actionMask) return true;
    const mask = this.env.actionMask();
    const { columns } = Batch.from(this.actionSpace, [action]);
    return maskedElements(this.actionSpace).every(
      ({ leaf, element, first, offset }) => mask[offset + columns[leaf][element] - first],
    );
  }

  #pool(observation: unknown): unknown {
    if (!this.#frames) return observation;
    this.#frames.set(1, observation);
    const earlier = this.#frames.columns[0];
    const pooled = this.#frames.at(1);
    for (let i = 0; i < pooled.length; i++) if (earlier[i] > pooled[i]) pooled[i] = earlier[i];
    return pooled;
  }
}
