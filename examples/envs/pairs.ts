import { Discrete, MultiDiscrete, Random } from "steady-rl/vec-env";
import type { Env, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

const PAIRS = 3;
const CARDS = 2 * PAIRS;

/**
 * The card game of pairs. An action turns a card, which must be lying face down, and the agent sees
 * only that card: its place, its symbol, and whether it now waits for a second one.
 */
export default class Pairs implements Env<number[], number> {
  observationSpace = new MultiDiscrete([CARDS + 1, PAIRS + 1, 2]);
  actionSpace = new Discrete(CARDS);
  #random = new Random();
  #symbols: number[] = [];
  #faceDown: boolean[] = [];
  #waiting: number | undefined;

  reset({ seed }: ResetOptions = {}): ResetResult<number[]> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#symbols = Array.from({ length: CARDS }, (_, card) => card % PAIRS);
    this.#random.shuffle(this.#symbols);
    this.#faceDown = this.#symbols.map(() => true);
    this.#waiting = undefined;
    return { observation: [CARDS, PAIRS, 0] };
  }

  actionMask(): boolean[] {
    return this.#faceDown;
  }

  step(card: number): StepResult<number[]> {
    const first = this.#waiting;
    const isMiss = first !== undefined && this.#symbols[first] !== this.#symbols[card];
    this.#faceDown[card] = false;
    if (isMiss) this.#faceDown[first] = this.#faceDown[card] = true;
    this.#waiting = first === undefined ? card : undefined;
    return {
      observation: [card, this.#symbols[card], first === undefined ? 1 : 0],
      reward: isMiss ? -1 : 0,
      terminated: !this.#faceDown.includes(true),
      truncated: false,
    };
  }
}
