import { Box, Discrete } from "steady-rl/vec-env";
import { SuiteEnv } from "./suite-env.js";

const [AHEAD, LEFT, RIGHT] = [0, 1, 2];
const STRIDE_METRES = 50;

/** A sign at the start of a road says which way to turn at its end, 8 to 12 steps later. */
export default class Signpost extends SuiteEnv {
  /** The metres left to the fork, and the sign's bearing in degrees, which is 0 once it is passed. */
  observationSpace = new Box({ low: [0, -90], high: [12 * STRIDE_METRES, 90] });
  actionSpace = new Discrete(3);
  maxSteps = 40;

  start() {
    this.length = this.left = 8 + this.random.integer(5);
    this.way = this.random.integer(2) ? LEFT : RIGHT;
  }

  observe() {
    const bearing = this.way === LEFT ? -90 : 90;
    return [this.left * STRIDE_METRES, this.left === this.length ? bearing : 0];
  }

  advance(action) {
    this.over = this.left === 0 && action !== AHEAD;
    if (action === AHEAD && this.left > 0) this.left--;
    return Number(this.over && action === this.way);
  }

  /** The optimum. */
  control() {
    return this.left > 0 ? AHEAD : this.way;
  }
}
