// Envs and transforms for A3C and IMPALA. This is plain JavaScript because their workers import it.
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { threadId } from "node:worker_threads";
import { Box, Discrete, Random } from "steady-rl/vec-env";

/**
 * Shows a random side and the time, and pays for naming the side. Episodes are truncated after 3
 * steps. With `side`, it only ever shows that one. With `masked`, a third action is forbidden.
 */
export default class Sides {
  observationSpace = new Box({ low: -1000, high: 1000, shape: [2] });
  random = new Random(0);
  bonus = 0;
  steps = 0;

  constructor(options = {}, index) {
    Object.assign(this, { options, index, worker: `${process.pid}/${threadId}` });
    this.actionSpace = new Discrete(options.masked ? 3 : 2);
    if (options.masked) this.actionMask = () => [true, true, false];
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random((this.seed = seed));
    this.time = 0;
    return { observation: this.show() };
  }

  step(action) {
    const { index, worker, seed } = this;
    const reward = +(action === +(this.side > 0)) + this.bonus;
    const info = { index, worker, seed, action, reward };
    this.steps++;
    const truncated = ++this.time === 3;
    return { observation: this.show(), reward, terminated: false, truncated, info };
  }

  show() {
    this.side = this.options.side ?? 2 * this.random.integer(2) - 1;
    return [this.side, this.time + (this.options.offset ?? 0)];
  }

  close() {
    if (this.options.closeLog) appendFileSync(this.options.closeLog, `${this.steps}\n`);
  }
}

/** Fails in the way named by `fault` at its tenth step: always, or only until `once` exists. */
export class Faulty extends Sides {
  async step(action) {
    const { fault, once, at = 10 } = this.options;
    if (this.steps < at || this.index > 0 || (once && existsSync(once))) {
      await setTimeout(1);
      return super.step(action);
    }
    if (once) writeFileSync(once, "");
    if (fault === "exit") process.exit(3);
    while (fault === "hang");
    if (fault === "huge") return { ...super.step(action), reward: 1e30 };
    throw new Error("boom");
  }
}

export const mirror = () => ({
  observation: ([side, time]) => [-side, time],
  action: (action) => 1 - action,
  actionMask: (mask) => mask,
});

export const broken = ({ part }) => ({
  ...mirror(),
  ...{
    observation: { observation: () => [0] },
    action: { action: () => 2 },
    actionMask: { actionMask: undefined },
  }[part],
});

/** Allows one action only, and always shows the same side. */
export class Forced extends Sides {
  actionMask = () => [false, true];

  constructor(options, index) {
    super({ ...options, side: 1 }, index);
  }
}
