// An env for any pair of spaces. This is plain JavaScript because other processes import it too.
import { Box, Dict, Discrete, MultiBinary, MultiDiscrete, Random, Tuple } from "steady-rl/vec-env";

const bounded = new Box({ low: [-1, 2], high: [1, 10] });
const image = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });
const choice = new Discrete(3);

const SHARED = {
  Discrete: choice,
  Box: bounded,
  MultiDiscrete: new MultiDiscrete([2, 3]),
  MultiBinary: new MultiBinary(2),
  Tuple: new Tuple([choice, bounded]),
};

export const OBSERVATIONS = { ...SHARED, Dict: new Dict({ image, choice }), "An image": image };

export const ACTIONS = {
  ...SHARED,
  Dict: new Dict({ amount: bounded, choice }),
  "Box without bounds": new Box({ low: -Infinity, high: Infinity, shape: [2] }),
  "Discrete with masks": choice,
};

/** Random observations and rewards, in episodes of 7 steps. It throws at an action that it does not allow. */
export default class SpacesEnv {
  #random = new Random(0);
  #steps = 0;

  constructor({ observations, actions }) {
    this.observationSpace = OBSERVATIONS[observations];
    this.actionSpace = ACTIONS[actions];
    if (actions === "Discrete with masks") this.actionMask = () => [true, false, true];
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#steps = 0;
    return { observation: this.observationSpace.sample(this.#random) };
  }

  getState() {
    return { random: this.#random.getState(), steps: this.#steps };
  }

  setState({ random, steps }) {
    this.#random.setState(random);
    this.#steps = steps;
  }

  step(action) {
    if (!this.actionSpace.contains(action) || this.actionMask?.()[action] === false) {
      throw new Error(`The action ${JSON.stringify(action)} is not allowed`);
    }
    return {
      observation: this.observationSpace.sample(this.#random),
      reward: bounded.sample(this.#random)[0],
      terminated: false,
      truncated: ++this.#steps === 7,
    };
  }
}
