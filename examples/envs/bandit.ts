import { Box, Discrete, Random } from "steady-rl/vec-env";
import type { Env, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

export const PULLS = 20;

/** Two arms, of which one pays 80% of the time and the other 20%. Only the payments tell which. */
export default class Bandit implements Env<number[], number> {
  /** The share of the episode that has passed. */
  observationSpace = new Box({ low: 0, high: 1, shape: [1] });
  actionSpace = new Discrete(2);
  betterArm = 0;
  #random = new Random();
  #pulls = 0;

  reset({ seed }: ResetOptions = {}): ResetResult<number[]> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.betterArm = this.#random.integer(2);
    this.#pulls = 0;
    return { observation: [0] };
  }

  step(arm: number): StepResult<number[]> {
    const reward = this.#random.uniform() < (arm === this.betterArm ? 0.8 : 0.2) ? 1 : 0;
    const passed = ++this.#pulls / PULLS;
    return { observation: [passed], reward, terminated: passed === 1, truncated: false };
  }
}
