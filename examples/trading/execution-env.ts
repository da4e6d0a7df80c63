import { setImmediate } from "node:timers/promises";
import { Box, Discrete, Random } from "steady-rl/vec-env";
import type { Env, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

export const LOTS = 20;
export const PERIODS = 10;
const MOST_AT_ONCE = 5;

/** A market that answers later, as a real one does. Its book is deep or thin for a while at a time. */
class Exchange {
  readonly #random: Random;
  #isThin: boolean;

  constructor(random: Random) {
    this.#random = random;
    this.#isThin = random.uniform() < 0.5;
  }

  /** The spread is wider when the book is thin, but quotes are noisy. */
  async quoteSpread(): Promise<number> {
    await setImmediate();
    return (this.#isThin ? 1 : -1) + this.#random.normal();
  }

  /** Sells, lets a period pass, and gives what the sale lost by moving the price, in percent. */
  async sell(lots: number): Promise<number> {
    await setImmediate();
    const cost = (this.#isThin ? 0.04 : 0.005) * lots ** 2;
    if (this.#random.uniform() < 0.25) this.#isThin = !this.#isThin;
    return cost;
  }
}

/** Sells an order within a deadline. An action is the lots to sell now, and the reward their cost. */
export default class Execution implements Env<number[], number> {
  observationSpace = new Box({ low: -Infinity, high: Infinity, shape: [4] });
  actionSpace = new Discrete(MOST_AT_ONCE + 1);
  #random = new Random();
  #exchange = new Exchange(this.#random);
  #lots = LOTS;
  #periods = PERIODS;

  async reset({ seed }: ResetOptions = {}): Promise<ResetResult<number[]>> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#exchange = new Exchange(this.#random);
    [this.#lots, this.#periods] = [LOTS, PERIODS];
    return { observation: await this.#observe(0) };
  }

  /** No more than is left, and enough that the rest can still be sold in time. */
  actionMask(): boolean[] {
    const least = this.#lots - MOST_AT_ONCE * (this.#periods - 1);
    return Array.from(
      { length: MOST_AT_ONCE + 1 },
      (_, lots) => lots >= least && lots <= this.#lots,
    );
  }

  async step(lots: number): Promise<StepResult<number[]>> {
    const cost = await this.#exchange.sell(lots);
    this.#lots -= lots;
    this.#periods--;
    const observation = await this.#observe(lots === 0 ? 0 : Math.sign(cost / lots ** 2 - 0.02));
    return { observation, reward: -cost, terminated: this.#periods === 0, truncated: false };
  }

  /** `fill` is 1 after a bad fill, −1 after a good one and 0 after none. */
  async #observe(fill: number): Promise<number[]> {
    return [this.#lots / LOTS, this.#periods / PERIODS, await this.#exchange.quoteSpread(), fill];
  }
}
