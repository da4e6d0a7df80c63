import { Box, Random } from "steady-rl/vec-env";
import type { Env, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

const [GRAVITY, SECONDS, STEPS] = [9.8, 0.1, 50];

/** A rocket that is to hover at the origin. It can push hard upwards, and a little to either side. */
export default class Hover implements Env<number[], Float32Array> {
  /** Position and velocity, across and up. */
  observationSpace = new Box({ low: -5, high: 5, shape: [4] });
  actionSpace = new Box({ low: [-2, 0], high: [3, 15] });
  #random = new Random();
  #state = [0, 0, 0, 0];
  #steps = 0;

  reset({ seed }: ResetOptions = {}): ResetResult<number[]> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#state = [this.#random.uniform(-2, 2), this.#random.uniform(-2, 2), 0, 0];
    this.#steps = 0;
    return { observation: this.#state };
  }

  step([across, up]: Float32Array): StepResult<number[]> {
    const limit = (value: number): number => Math.min(Math.max(value, -5), 5);
    const vx = limit(this.#state[2] + across * SECONDS);
    const vy = limit(this.#state[3] + (up - GRAVITY) * SECONDS);
    const [x, y] = [limit(this.#state[0] + vx * SECONDS), limit(this.#state[1] + vy * SECONDS)];
    this.#state = [x, y, vx, vy];
    const truncated = ++this.#steps === STEPS;
    const distance = Math.hypot(x, y);
    const info = { isSuccess: distance < 0.25 };
    return {
      observation: this.#state,
      reward: -distance * SECONDS,
      terminated: false,
      truncated,
      info,
    };
  }
}
