import { Box, Discrete, Random } from "steady-rl/vec-env";
import type { Env, Frame, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

/** The side of an object's picture, in pixels. */
const SIDE = 8;
const ROW = 3 * SIDE;

export interface HarlowOptions {
  /** Objects are numbered from `firstObject`, and a number always gives the same picture. */
  firstObject: number;
  nObjects: number;
  nTrials: number;
}

/**
 * Harlow's learning-set task. An episode has two objects, of which one always pays 1 and the other
 * −1. Each trial shows them left and right at random, and the action picks a side. The first pick
 * is a guess; an agent that has learned to learn is right ever after.
 */
export default class Harlow implements Env<Uint8Array, number> {
  observationSpace = new Box({ low: 0, high: 255, shape: [SIDE, 2 * SIDE, 3], dtype: "uint8" });
  actionSpace = new Discrete(2);
  readonly #options: HarlowOptions;
  readonly #screen = new Uint8Array(2 * SIDE * ROW);
  #random = new Random();
  /** The pictures of the object that pays and of the other. */
  #pair: Uint8Array[] = [];
  #payingSide = 0;
  #trial = 0;

  constructor(options: HarlowOptions) {
    this.#options = options;
  }

  reset({ seed }: ResetOptions = {}): ResetResult<Uint8Array> {
    if (seed !== undefined) this.#random = new Random(seed);
    const { firstObject, nObjects } = this.#options;
    const paying = this.#random.integer(nObjects);
    const other = (paying + 1 + this.#random.integer(nObjects - 1)) % nObjects;
    this.#pair = [drawObject(firstObject + paying), drawObject(firstObject + other)];
    this.#trial = 0;
    return { observation: this.#deal() };
  }

  step(side: number): StepResult<Uint8Array> {
    const reward = side === this.#payingSide ? 1 : -1;
    const terminated = ++this.#trial === this.#options.nTrials;
    return { observation: this.#deal(), reward, terminated, truncated: false };
  }

  render(): Frame {
    return { width: 2 * SIDE, height: SIDE, data: this.#screen };
  }

  #deal(): Uint8Array {
    this.#payingSide = this.#random.integer(2);
    this.#pair.forEach((picture, i) => {
      const left = (this.#payingSide ^ i) * ROW;
      for (let y = 0; y < SIDE; y++) {
        for (let x = 0; x < ROW; x++) this.#screen[2 * y * ROW + left + x] = picture[y * ROW + x];
      }
    });
    return this.#screen;
  }
}

/** A symmetric shape of one colour, on black. */
function drawObject(id: number): Uint8Array {
  const random = new Random(id, "object");
  const colour = [0, 1, 2].map(() => random.integer(256));
  const picture = new Uint8Array(SIDE * ROW);
  for (let y = 1; y < SIDE - 1; y++) {
    for (let x = 1; x < SIDE / 2; x++) {
      if (random.uniform() > 0.65) continue;
      picture.set(colour, y * ROW + 3 * x);
      picture.set(colour, y * ROW + 3 * (SIDE - 1 - x));
    }
  }
  return picture;
}
