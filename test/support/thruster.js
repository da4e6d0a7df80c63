import { ActionWrapper, Box, ObservationWrapper, RescaleAction } from "steady-rl/vec-env";

/** Pays the sum of each action, in its own units, for three steps. */
export default class Thruster {
  observationSpace = new Box({ low: -1, high: 1, shape: [1] });
  steps = 0;

  constructor({ power = 1000 } = {}) {
    this.actionSpace = new Box({ low: [-power, 10], high: [power, 30] });
  }

  reset() {
    this.steps = 0;
    return { observation: [0] };
  }

  step([force, angle]) {
    const truncated = ++this.steps === 3;
    return { observation: [0], reward: force + angle, terminated: false, truncated };
  }
}

export class Halved extends ActionWrapper {
  action(action) {
    return action.map((x) => x / 2);
  }
}

export class Negated extends ObservationWrapper {
  observation([x]) {
    return [-x];
  }
}

export const rescaled = () => new RescaleAction(new Thruster());
