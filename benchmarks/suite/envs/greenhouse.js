import { Box, Dict, Discrete } from "steady-rl/vec-env";
import { SuiteEnv, clamp } from "./suite-env.js";

const [DAY, SECONDS] = [720, 120];
const TARGET_KELVIN = 295;
const JOULES_PER_KELVIN = 4e6;
const MAX_WATTS = 20_000;
/** Watts lost for each kelvin above the outside, with the vent shut, ajar and open. */
const LEAKS = [600, 1500, 4000];

/** Holds a greenhouse at 295 K for two days, with a heater that is slow to warm and a vent. */
export default class Greenhouse extends SuiteEnv {
  /** Kelvin inside and outside, and the watts of the sun and of the heating pipes. */
  observationSpace = new Box({ low: [200, 200, 0, 0], high: [400, 400, 30_000, MAX_WATTS] });
  actionSpace = new Dict({
    heater: new Box({ low: 0, high: MAX_WATTS, shape: [1] }),
    vent: new Discrete(LEAKS.length),
  });
  maxSteps = 2 * DAY;

  start() {
    this.time = this.random.integer(DAY);
    this.inside = this.random.uniform(288, 300);
    this.season = this.random.uniform(278, 286);
    this.clearness = this.random.uniform(0.3, 1);
    this.pipes = 0;
    this.weather();
  }

  weather() {
    const height = -Math.cos((2 * Math.PI * this.time++) / DAY);
    this.clearness = clamp(this.clearness + this.random.normal(0, 0.02), 0.3, 1);
    this.outside = this.season + 4 * height;
    this.sun = 25_000 * this.clearness * Math.max(0, height);
  }

  observe() {
    return [this.inside, this.outside, this.sun, this.pipes];
  }

  advance({ heater, vent }) {
    const watts = clamp(heater[0], 0, MAX_WATTS);
    this.pipes += 0.1 * (watts - this.pipes);
    const gain = this.pipes + this.sun - LEAKS[vent] * (this.inside - this.outside);
    this.inside += (SECONDS * gain) / JOULES_PER_KELVIN;
    this.weather();
    const powerDollars = (0.15 * watts * SECONDS) / 3.6e6;
    const cropDollars = 0.05 * Math.abs(this.inside - TARGET_KELVIN);
    return -powerDollars - cropDollars;
  }

  /** Supplies the heat that is being lost, corrects the error, and vents when it is too warm. */
  control(gain = 5000, lead = 8) {
    const error = TARGET_KELVIN - this.inside;
    const needed = LEAKS[0] * (TARGET_KELVIN - this.outside) - this.sun + gain * error;
    const heater = [clamp(needed + lead * (needed - this.pipes), 0, MAX_WATTS)];
    return { heater, vent: error < -0.2 ? 2 : error < -0.05 ? 1 : 0 };
  }
}
