import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Box, Discrete } from "steady-rl/vec-env";

/** Pays for action 1. Each step's info names the step, and the env that took it. */
export default class Bandit {
  observationSpace = new Box({ low: 0, high: 1, shape: [1] });
  actionSpace = new Discrete(2);
  #id = randomUUID();
  #steps = 0;

  reset() {
    return { observation: [1] };
  }

  async step(action) {
    await setTimeout(1);
    const info = { env: this.#id, step: this.#steps++ };
    return { observation: [1], reward: action, terminated: true, truncated: false, info };
  }
}
