import { Box, Discrete } from "steady-rl/vec-env";
import { SuiteEnv } from "./suite-env.js";

/** Megabytes a second. */
const SPEEDS = [100, 60, 30, 20, 10];
const MEAN_MEGABYTES = 50;
const JOBS_PER_SECOND = 3.3;

/** Sends each job to one of five unequal servers, of which some are offline. It pays for each job's wait in ms. */
export default class Queue extends SuiteEnv {
  /** The megabytes that wait at each server, and those of the new job. */
  observationSpace = new Box({ low: 0, high: Infinity, shape: [SPEEDS.length + 1] });
  actionSpace = new Discrete(SPEEDS.length);
  maxSteps = 200;

  start() {
    this.backlogs = SPEEDS.map(() => 0);
    this.arrive();
  }

  arrive() {
    const exponential = () => -Math.log(1 - this.random.uniform());
    const seconds = exponential() / JOBS_PER_SECOND;
    this.backlogs = this.backlogs.map((left, i) => Math.max(0, left - SPEEDS[i] * seconds));
    this.size = MEAN_MEGABYTES * exponential();
    const spared = this.random.integer(SPEEDS.length);
    this.online = SPEEDS.map((_, i) => i === spared || this.random.uniform() > 0.2);
  }

  observe() {
    return [...this.backlogs, this.size];
  }

  actionMask() {
    return this.online;
  }

  /** A job that is sent to an offline server goes to the next one that is online. */
  advance(action) {
    let server = action;
    while (!this.online[server]) server = (server + 1) % SPEEDS.length;
    this.backlogs[server] += this.size;
    const milliseconds = (1000 * this.backlogs[server]) / SPEEDS[server];
    this.arrive();
    return -milliseconds;
  }

  /** The server that finishes the job soonest, counting the delay to the jobs that will follow. */
  control(courtesy = 0.2) {
    const costs = SPEEDS.map((speed, i) => {
      const wait = (this.backlogs[i] + this.size) / speed;
      const hindrance = (courtesy * this.size * (this.backlogs[i] + this.size / 2)) / speed;
      return this.online[i] ? wait + hindrance : Infinity;
    });
    return costs.indexOf(Math.min(...costs));
  }
}
