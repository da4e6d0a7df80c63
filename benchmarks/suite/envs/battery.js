import { Box } from "steady-rl/vec-env";
import { SuiteEnv, clamp } from "./suite-env.js";

const CAPACITY_WH = 13_500;
const MAX_WATTS = 5000;
const EFFICIENCY = 0.95;
const PERSISTENCE = 0.8;
/** Dollars per kWh, by the hour of the day. */
const TARIFF = [
  0.12, 0.1, 0.09, 0.09, 0.1, 0.13, 0.2, 0.28, 0.3, 0.24, 0.17, 0.13, 0.11, 0.11, 0.13, 0.17, 0.25,
  0.36, 0.42, 0.4, 0.32, 0.24, 0.18, 0.14,
];

/** A home battery buys and sells power for a week, an hour at a time. The reward is in dollars. */
export default class Battery extends SuiteEnv {
  /** The charge in Wh, the price per kWh, and the hour. */
  observationSpace = new Box({ low: [0, -1, 0], high: [CAPACITY_WH, 2, 23] });
  actionSpace = new Box({ low: -MAX_WATTS, high: MAX_WATTS, shape: [1] });
  maxSteps = 168;

  start() {
    this.charge = 0;
    this.hour = 0;
    this.swing = this.random.normal(0, 0.03);
  }

  observe() {
    return [this.charge, TARIFF[this.hour] + this.swing, this.hour];
  }

  advance([watts]) {
    const stored = clamp(
      clamp(watts, -MAX_WATTS, MAX_WATTS),
      -this.charge,
      CAPACITY_WH - this.charge,
    );
    const reward = -cost(stored, TARIFF[this.hour] + this.swing);
    this.charge = clamp(this.charge + stored, 0, CAPACITY_WH);
    this.hour = (this.hour + 1) % 24;
    this.swing = PERSISTENCE * this.swing + this.random.normal(0, 0.02);
    return reward;
  }

  /** Plans the next day by dynamic programming, on the prices that it expects. */
  control() {
    const unit = 500;
    const [levels, reach] = [CAPACITY_WH / unit + 1, MAX_WATTS / unit];
    let values = new Array(levels).fill(0);
    const moves = new Array(levels);
    for (let ahead = 23; ahead >= 0; ahead--) {
      const price = TARIFF[(this.hour + ahead) % 24] + this.swing * PERSISTENCE ** ahead;
      values = values.map((_, level, later) => {
        let best = -Infinity;
        for (let to = Math.max(0, level - reach); to < Math.min(levels, level + reach + 1); to++) {
          const value = later[to] - cost((to - level) * unit, price);
          if (value > best) [best, moves[level]] = [value, to - level];
        }
        return best;
      });
    }
    return [moves[Math.round(this.charge / unit)] * unit];
  }
}

function cost(storedWh, price) {
  return (price * (storedWh > 0 ? storedWh / EFFICIENCY : storedWh * EFFICIENCY)) / 1000;
}
