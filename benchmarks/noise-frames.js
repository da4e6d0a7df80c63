import { Box, Discrete, Random } from "steady-rl/vec-env";

const SCREEN = new Box({ low: 0, high: 255, shape: [84, 84, 4], dtype: "uint8" });

/** Atari's sizes at no cost: it cycles through 16 random frames, and ends after 200 steps. */
export class NoiseFrames {
  observationSpace = SCREEN;
  actionSpace = new Discrete(6);
  #frames = Array.from({ length: 16 }, (_, seed) => SCREEN.sample(new Random(seed)));
  #steps = 0;

  reset() {
    this.#steps = 0;
    return { observation: this.#frames[0] };
  }

  step() {
    const observation = this.#frames[++this.#steps % this.#frames.length];
    return { observation, reward: 0, terminated: this.#steps >= 200, truncated: false };
  }
}
