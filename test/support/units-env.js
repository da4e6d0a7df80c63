import { Box, Discrete, Random } from "steady-rl/vec-env";

/**
 * A cart to be steered to 0, in units of the caller's choice. Beside its position and speed it shows
 * a constant and a flag that is seldom set. Its values have few digits, so that they stay exact.
 */
export default class Cart {
  #units;
  #random = new Random(0);
  #state = { x: 0, v: 0, steps: 0 };

  constructor({ observations = 1, offset = 0, rewards = 1, actions = 1, discrete = false } = {}) {
    this.#units = { observations, offset, rewards, actions, discrete };
    const dtype = offset === 0 ? "float32" : "float64";
    this.observationSpace = new Box({ low: -Infinity, high: Infinity, shape: [4], dtype });
    this.actionSpace = discrete
      ? new Discrete(3)
      : new Box({ low: actions, high: 5 * actions, shape: [1] });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#state = { x: (this.#random.integer(129) - 64) / 64, v: 0, steps: 0 };
    return { observation: this.#observe() };
  }

  step(action) {
    const { actions, rewards, discrete } = this.#units;
    const push = discrete ? action - 1 : Math.round((action[0] / actions - 3) * 32) / 64;
    const state = this.#state;
    state.v = push / 4;
    state.x += state.v;
    return {
      observation: this.#observe(),
      reward: -Math.abs(state.x) * rewards,
      terminated: false,
      truncated: ++state.steps === 10,
    };
  }

  getState() {
    return { ...this.#state, random: this.#random.getState() };
  }

  setState({ random, ...state }) {
    this.#state = state;
    this.#random.setState(random);
  }

  #observe() {
    const { x, v } = this.#state;
    const { observations, offset } = this.#units;
    return [x, v, 3, Number(x > 0.9)].map((value) => (value + offset) * observations);
  }
}
