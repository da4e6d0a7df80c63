import { setTimeout } from "node:timers/promises";
import { Box, Discrete } from "steady-rl/vec-env";

/** Shows `size` floats at no cost, after waiting `ms` in each step. It ends after 200 steps. */
export default class Vector {
  actionSpace = new Discrete(2);
  #steps = 0;

  constructor({ size = 4, ms = 0 }) {
    this.observationSpace = new Box({ low: -1, high: 1, shape: [size] });
    this.observation = this.observationSpace.sample();
    this.ms = ms;
  }

  reset() {
    this.#steps = 0;
    return { observation: this.observation };
  }

  step(action) {
    const { observation } = this;
    const result = {
      observation,
      reward: action,
      terminated: ++this.#steps === 200,
      truncated: false,
    };
    return this.ms > 0 ? setTimeout(this.ms, result) : result;
  }
}
