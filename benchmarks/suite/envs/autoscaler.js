import { Box, Dict, Discrete } from "steady-rl/vec-env";
import { SuiteEnv, clamp } from "./suite-env.js";

const DAY = 288;
const CHANGES = [-2, -1, 0, 1, 3];
const MAX_SERVERS = 40;
const REQUESTS_PER_SERVER = 250;
const SERVER_DOLLARS = 0.02;
const DROPPED_DOLLARS = 0.0008;

const usualLoad = (step) => 3000 - 2000 * Math.cos((2 * Math.PI * step) / DAY);

/** Rents servers for a day of web traffic, every five minutes. A new one takes three steps to boot. */
export default class Autoscaler extends SuiteEnv {
  observationSpace = new Dict({
    requestsPerSecond: new Box({ low: 0, high: 20_000, shape: [1] }),
    minuteOfDay: new Box({ low: 0, high: 1440, shape: [1] }),
    running: new Box({ low: 0, high: MAX_SERVERS, shape: [1] }),
    booting: new Box({ low: 0, high: 3, shape: [2] }),
  });
  actionSpace = new Discrete(CHANGES.length);
  maxSteps = DAY;

  start() {
    this.time = this.random.integer(DAY);
    this.surge = this.random.normal(0, 0.1);
    this.booting = [0, 0];
    this.running = Math.ceil(this.load / REQUESTS_PER_SERVER);
  }

  get load() {
    return clamp(usualLoad(this.time) * (1 + this.surge), 0, 20_000);
  }

  get rented() {
    return this.running + this.booting[0] + this.booting[1];
  }

  observe() {
    return {
      requestsPerSecond: [this.load],
      minuteOfDay: [5 * (this.time % DAY)],
      running: [this.running],
      booting: this.booting,
    };
  }

  advance(action) {
    const change = CHANGES[action];
    const ordered = clamp(change, 0, MAX_SERVERS - this.rented);
    this.running = Math.max(1, this.running + this.booting[0] + Math.min(0, change));
    this.booting = [this.booting[1], ordered];
    this.time++;
    this.surge = 0.95 * this.surge + this.random.normal(0, 0.03);
    const dropped = Math.max(0, this.load - REQUESTS_PER_SERVER * this.running);
    return -SERVER_DOLLARS * this.rented - DROPPED_DOLLARS * dropped;
  }

  /** Rents for the load that it expects once a server has booted, with a margin. */
  control(margin = 1.04, slack = 0) {
    const expected = usualLoad(this.time + 3) * (1 + 0.86 * this.surge);
    const lacking = Math.ceil((margin * expected) / REQUESTS_PER_SERVER) - this.rented;
    if (lacking > 0) return lacking > 1 ? 4 : 3;
    return lacking < -slack - 1 ? 0 : lacking < -slack ? 1 : 2;
  }
}
