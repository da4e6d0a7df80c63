// Plain JavaScript, so that other processes can load it too.
import { Box, Dict, Discrete, Random } from "steady-rl/vec-env";

/** Shows a temperature, and pays 1000 for saying whether it is above 300 K. Episodes have 5 steps. */
export default class Thermometer {
  observationSpace = new Box({ low: 290, high: 310, shape: [1] });
  actionSpace = new Discrete(2);
  random = new Random();
  steps = 0;

  constructor({ length = 5, failsAt = Infinity } = {}) {
    Object.assign(this, { length, failsAt });
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    this.time = 0;
    return { observation: this.observe() };
  }

  observe() {
    this.isWarm = this.random.uniform() < 0.5;
    return [300 + (this.isWarm ? 1 : -1) * this.random.uniform(2, 10)];
  }

  step(action) {
    if (++this.steps === this.failsAt) throw new Error("The sensor broke.");
    const reward = this.saysWarm(action) === this.isWarm ? 1000 : 0;
    return {
      observation: this.observe(),
      reward,
      terminated: ++this.time === this.length,
      truncated: false,
    };
  }

  saysWarm(action) {
    return action === 1;
  }
}

export class Dial extends Thermometer {
  actionSpace = new Box({ low: 0, high: 5000, shape: [1] });

  saysWarm([watts]) {
    return watts > 2500;
  }
}

export class Panel extends Thermometer {
  actionSpace = new Dict({ lamp: new Discrete(2), dial: new Box({ low: 0, high: 1, shape: [1] }) });

  saysWarm({ lamp }) {
    return lamp === 1;
  }
}
