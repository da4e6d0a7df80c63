// Envs for testing VecEnvs. Plain JavaScript, so that workers can import them.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { threadId } from "node:worker_threads";
import { Box, Discrete, Random, spaceFromJson } from "steady-rl/vec-env";

/**
 * Counts its steps in one array and one info object, both reused. The reward is the action plus
 * `bonus`. With `fault`, env `faultyEnv` misbehaves on its step number `faultAt`.
 */
export default class Counter {
  observationSpace = new Box({ low: 0, high: 100, shape: [1] });
  actionSpace = new Discrete(3);
  bonus = 0;
  seeds = [];
  #observation = new Float32Array(1);
  #info = { count: 0, nested: { counts: [0] } };
  #steps = 0;

  constructor(options, index) {
    this.options = options;
    this.index = index;
    if (index === options.brokenEnv) throw new Error("no licence");
  }

  reset({ seed, options } = {}) {
    this.seeds.push(seed);
    this.#observation[0] = options?.start ?? 0;
    return { observation: this.#observation, info: this.options.resetInfo };
  }

  step(action) {
    const { length = 3, lengths, ending = "terminated", fault, faultyEnv, faultAt } = this.options;
    const count = ++this.#observation[0];
    this.#info.count = this.#info.nested.counts[0] = count;
    const result = {
      observation: this.#observation,
      reward: action + this.bonus,
      terminated: false,
      truncated: false,
      [ending]: count >= (lengths?.[this.index] ?? length),
      info: this.#info,
    };
    const isFaulty = ++this.#steps === faultAt && this.index === faultyEnv;
    return isFaulty ? FAULTS[fault](result) : result;
  }

  add(a, b) {
    return a + b + this.index;
  }

  where() {
    return { pid: process.pid, threadId };
  }

  startHelper() {
    return spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore" }).pid;
  }

  print(text) {
    console.log(text);
  }

  failSoon() {
    void setTimeout(1).then(() => FAULTS.throw());
  }

  render() {
    return { width: 1, height: 1, data: new Uint8Array(3).fill(this.index + 1) };
  }

  close() {
    if (this.options.closeLog) appendFileSync(this.options.closeLog, `${this.index}\n`);
  }
}

const FAULTS = {
  throw() {
    throw new Error("boom");
  },
  reject: async () => FAULTS.throw(),
  exit: () => process.exit(7),
  kill: () => process.kill(process.pid, "SIGKILL"),
  loop() {
    for (;;);
  },
  never: () => new Promise(() => {}),
  size: (result) => ({ ...result, observation: [1, 2] }),
  nan: (result) => ({ ...result, reward: NaN }),
  text: (result) => ({ ...result, reward: "1" }),
  tuple: (result) => [result.observation, 0, false, {}],
  done: (result) => ({ observation: result.observation, reward: 0, done: false }),
  flag: (result) => ({ ...result, truncated: 0 }),
  nothing: () => undefined,
  info: (result) => ({ ...result, info: 3 }),
  function: (result) => ({ ...result, info: { callback() {} } }),
};

/** Observes samples of any space, and reports the action that it got before spoiling it. */
export class Echo {
  constructor({ space, waits }) {
    this.observationSpace = this.actionSpace = spaceFromJson(space);
    if (!waits) return;
    for (const name of ["reset", "step"]) {
      const method = this[name].bind(this);
      this[name] = (argument) => setTimeout(1).then(() => method(argument));
    }
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.random = new Random(seed);
    return { observation: this.observationSpace.sample(this.random) };
  }

  step(action) {
    const info = { action: structuredClone(action) };
    action.fill?.(0);
    const observation = this.observationSpace.sample(this.random);
    return { observation, reward: 1, terminated: false, truncated: false, info };
  }
}

/** Allows only the action `count % 3`, and none at the end, unless given another mask. */
export class Masked extends Counter {
  #count = 0;

  reset() {
    this.#count = 0;
    return super.reset();
  }

  step(action) {
    this.#count++;
    return super.step(action);
  }

  actionMask() {
    return this.options.mask ?? [0, 1, 2].map((action) => action === this.#count);
  }
}

/** A step ends only once every env has begun its own, so envs that took turns would hang. */
export class Rendezvous extends Counter {
  async step(action) {
    const { folder, count } = this.options;
    writeFileSync(`${folder}/${this.index}`, "");
    for (let other = 0; other < count; other++) {
      while (!existsSync(`${folder}/${other}`)) await setTimeout(2);
    }
    return super.step(action);
  }
}

export function sized(_, index) {
  const env = new Counter({}, index);
  env.actionSpace = new Discrete(2 + index);
  return env;
}

let shared;
export const singleton = () => (shared ??= new Counter({}, 0));

export function doubleReward(env) {
  const step = (action) => {
    const result = env.step(action);
    return { ...result, reward: 2 * result.reward };
  };
  const { observationSpace, actionSpace } = env;
  return {
    env,
    observationSpace,
    actionSpace,
    step,
    reset: (options) => env.reset(options),
    factor: 2,
  };
}
