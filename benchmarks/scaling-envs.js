// Envs for scaling.js. They wait rather than compute, as for a simulator on another machine, so
// that more workers than cores can still gain.
import { Box, Discrete, Random } from "steady-rl/vec-env";

const NEVER_WOKEN = new Int32Array(new SharedArrayBuffer(4));

/** Each step takes `ms` or, with a chance of `slowShare`, `slowMs`. Episodes have 200 steps. */
export class Waiting {
  actionSpace = new Discrete(2);
  #random = new Random(0);
  #steps = 0;

  constructor({ size = 4, ms = 0, slowMs = ms, slowShare = 0 }) {
    this.observationSpace = new Box({ low: -1, high: 1, shape: [size] });
    Object.assign(this, { ms, slowMs, slowShare });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#steps = 0;
    return { observation: this.observationSpace.sample(this.#random) };
  }

  step(action) {
    Atomics.wait(
      NEVER_WOKEN,
      0,
      0,
      this.#random.uniform() < this.slowShare ? this.slowMs : this.ms,
    );
    const observation = this.observationSpace.sample(this.#random);
    return { observation, reward: action, terminated: ++this.#steps === 200, truncated: false };
  }
}
