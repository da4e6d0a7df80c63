import { Batch, Box, Dict, SpaceError, andThen, type LeafSpace } from "../../../core/index.js";
import type { Awaitable, Env, ResetOptions, ResetResult, StepResult } from "../../env.js";
import { checkKnownOptions } from "../../../core/options/index.js";
import { checkResetResult, checkStepResult } from "../../stepping/env-results.js";
import { EnvWrapper } from "./env-wrapper.js";

type Join = (observation: unknown, lastAction: number[], lastReward: number) => unknown;

/**
 * Shows the agent its last action and reward, which are zeros at the start of an episode. Discrete
 * choices are one-hot. A vector observation gets them appended; a Dict gets the keys `lastAction`
 * and `lastReward`; anything else becomes such a Dict, under the key `observation`.
 */
export class LastActionReward extends EnvWrapper {
  readonly #action: Batch;
  readonly #noAction: readonly number[];
  readonly #join: Join;

  constructor(env: Env, options: object = {}) {
    super(env);
    checkKnownOptions("LastActionReward", options, []);
    const bounds = env.actionSpace.leaves.flatMap(({ space }) => encodedBounds(space));
    const low = bounds.map(([least]) => Math.min(least, 0));
    const high = bounds.map(([, most]) => Math.max(most, 0));
    this.#action = new Batch(env.actionSpace, 1);
    this.#noAction = bounds.map(() => 0);

    const space = env.observationSpace as Box | Dict;
    if (space.type === "Box" && space.shape.length <= 1) {
      this.observationSpace = new Box({
        low: [...space.low, ...low, -Infinity],
        high: [...space.high, ...high, Infinity],
        dtype: /^(float64|u?int32)$/.test(space.dtype) ? "float64" : "float32",
      });
      const given = new Batch(space, 1);
      this.#join = (observation, lastAction, lastReward) => {
        given.set(0, observation);
        return [...given.columns[0], ...lastAction, lastReward];
      };
      return;
    }

    const parts = space.type === "Dict" ? space.spaces : { observation: space };
    if ("lastAction" in parts || "lastReward" in parts) {
      throw new SpaceError(
        `LastActionReward adds the keys lastAction and lastReward, but ${space.toString()} has one already.`,
      );
    }
    this.observationSpace = new Dict({
      ...parts,
      lastAction: new Box({ low, high }),
      lastReward: new Box({ low: -Infinity, high: Infinity, shape: [1] }),
    });
    this.#join = (observation, lastAction, lastReward) => ({
      ...((space.type === "Dict" ? observation : { observation }) as object),
      lastAction,
      lastReward: [lastReward],
    });
  }

  override reset(options?: ResetOptions): Awaitable<ResetResult> {
    return andThen(this.env.reset(options), (result) => {
      checkResetResult(result);
      return { ...result, observation: this.#join(result.observation, [...this.#noAction], 0) };
    });
  }

  override step(action: unknown): Awaitable<StepResult> {
    const encoded = this.#encode(action);
    return andThen(this.env.step(action), (result) => {
      checkStepResult(result);
      return { ...result, observation: this.#join(result.observation, encoded, result.reward) };
    });
  }

  #encode(action: unknown): number[] {
    this.#action.set(0, action);
    const encoded = [...this.#noAction];
    let at = 0;
    this.#action.space.leaves.forEach(({ space }, leaf) => {
      const values = this.#action.columns[leaf];
      for (let i = 0; i < values.length; i++) {
        if (space.type === "Discrete") {
          encoded[at + values[i] - space.start] = 1;
          at += space.n;
        } else if (space.type === "MultiDiscrete") {
          encoded[at + values[i]] = 1;
          at += space.nvec[i];
        } else {
          encoded[at++] = values[i];
        }
      }
    });
    return encoded;
  }
}

function encodedBounds(space: LeafSpace): [low: number, high: number][] {
  if (space.type === "Box") return Array.from(space.low, (low, i) => [low, space.high[i]]);
  const length = space.type === "MultiDiscrete" ? space.nvec.reduce((sum, n) => sum + n) : space.n;
  return Array.from({ length }, () => [0, 1]);
}
