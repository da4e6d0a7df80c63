// An env with a parameter in its state, which can also be made to hang. Workers import it too.
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Box, Discrete, Random } from "steady-rl/vec-env";

export default class Site {
  observationSpace = new Box({ low: -Infinity, high: Infinity, shape: [2] });
  actionSpace = new Discrete(2);
  /** Not in the state. */
  level = 1;
  config = { wind: 0 };
  #random = new Random();
  #time = 0;
  #demand = 0;
  #steps = 0;
  #fault;

  /** From step `after` on, the method `hangsIn` never returns, in the way that `how` says. */
  constructor({ capacity = 1000, ...fault } = {}) {
    this.capacity = capacity;
    this.#fault = fault;
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#time = 0;
    this.#demand = this.#random.integer(1000);
    return this.#answer("reset", { observation: [0, this.#demand / 1000] });
  }

  step(action) {
    this.#steps++;
    const observation = [++this.#time / 20, this.#demand / 1000];
    const { capacity, level } = this;
    const info = { capacity, level, wind: this.config.wind, time: this.#time };
    const terminated = this.#time === 20;
    return this.#answer("step", {
      observation,
      reward: action,
      terminated,
      truncated: false,
      info,
    });
  }

  promote(wind) {
    this.level++;
    this.config.wind = wind;
  }

  getState() {
    const state = { capacity: this.capacity, time: this.#time, demand: this.#demand };
    return this.#answer("getState", { ...state, random: this.#random.getState() });
  }

  setState({ capacity, time, demand, random }) {
    [this.capacity, this.#time, this.#demand] = [capacity, time, demand];
    this.#random.setState(random);
  }

  #answer(method, result) {
    const { hangsIn, after = 0, how, marker } = this.#fault;
    if (method !== hangsIn || this.#steps < after) return result;
    if (marker) writeFileSync(marker, "");
    if (typeof how === "function") return how(result);
    if (how === "spins") for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    return how === "sleeps" ? sleep(1e9) : new Promise(() => {});
  }
}
