import { Box, Discrete, Random } from "steady-rl/vec-env";

export const NUMBER = new Box({ low: -Infinity, high: Infinity, shape: [1] });

/** Plays back `steps`, over and over. An entry may give any part of a step's result. */
export class Script {
  observationSpace = NUMBER;
  actions = [];

  constructor(steps = [{}], actionSpace = new Discrete(2)) {
    this.steps = steps;
    this.actionSpace = actionSpace;
  }

  resets = 0;
  reset() {
    this.resets++;
    return { observation: [0] };
  }

  step(action) {
    const step = this.steps[this.actions.length % this.steps.length];
    this.actions.push(action);
    return { observation: [0], reward: 0, terminated: false, truncated: false, ...step };
  }
}

/** Shows a random member of `observationSpace` each step, and pays `reward(observation, action)`. */
export class Quiz {
  #random = new Random(0);

  constructor(observationSpace, actionSpace, reward = () => 0) {
    Object.assign(this, { observationSpace, actionSpace, reward });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    this.observation = this.observationSpace.sample(this.#random);
    return { observation: this.observation };
  }

  step(action) {
    if (!this.actionSpace.contains(action)) throw new Error(`${action} is outside the space`);
    const reward = this.reward(this.observation, action);
    return { ...this.reset(), reward, terminated: true, truncated: false };
  }

  getState() {
    return { random: this.#random.getState(), observation: this.observation };
  }

  setState({ random, observation }) {
    this.#random.setState(random);
    this.observation = observation;
  }
}

/** Forbids the action that it shows, and throws if it is taken. The one after it pays. */
export class MaskedQuiz extends Quiz {
  constructor() {
    super(new Discrete(4), new Discrete(4), (shown, action) => {
      if (action === shown) throw new Error(`the forbidden action ${action} was taken`);
      return action === (shown + 1) % 4 ? 1 : 0;
    });
  }

  actionMask() {
    return [0, 1, 2, 3].map((action) => action !== this.observation);
  }
}

/** Options for runs that take milliseconds. */
export const TINY = { nSteps: 8, seed: 0, policyKwargs: { netArch: [8] } };
