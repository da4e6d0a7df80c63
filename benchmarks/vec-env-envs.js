// Envs for the VecEnv rows. sb3_vec_env.py has the same Frames.
import { Box, Discrete, Random } from "steady-rl/vec-env";

/** Cycles through 16 random 84×84×4 frames, and ends after 200 steps. */
export class Frames {
  observationSpace = new Box({ low: 0, high: 255, shape: [84, 84, 4], dtype: "uint8" });
  actionSpace = new Discrete(6);
  #frames = Array.from({ length: 16 }, (_, seed) => this.observationSpace.sample(new Random(seed)));
  #steps = 0;

  reset() {
    this.#steps = 0;
    return { observation: this.#frames[0] };
  }

  step() {
    const observation = this.#frames[++this.#steps % 16];
    return { observation, reward: 0, terminated: this.#steps === 200, truncated: false };
  }
}

/** Does a fixed amount of arithmetic in each step. Watching the clock would hide lost CPU time. */
export class Computing {
  observationSpace = new Box({ low: -1, high: 1, shape: [1] });
  actionSpace = new Discrete(2);

  constructor({ rounds }) {
    this.rounds = rounds;
  }

  reset() {
    return { observation: [0] };
  }

  step(action) {
    let x = action;
    for (let round = 0; round < this.rounds; round++) x = Math.cos(x + round);
    return { observation: [x], reward: 0, terminated: false, truncated: false };
  }
}
