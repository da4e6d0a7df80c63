import { Box, Discrete, Random } from "steady-rl/vec-env";
import type { Env, Frame, ResetOptions, ResetResult, StepResult } from "steady-rl/vec-env";

const CELLS = 8;
const CELL = 8;
const SIDE = CELLS * CELL;

/** A ball falls down a grey 64×64 screen. The paddle moves left, stays or moves right to catch it. */
export default class Catch implements Env<Uint8Array, number> {
  observationSpace = new Box({ low: 0, high: 255, shape: [SIDE, SIDE, 1], dtype: "uint8" });
  actionSpace = new Discrete(3, { start: -1 });
  readonly #screen = new Uint8Array(SIDE * SIDE);
  #random = new Random();
  #ball = { x: 0, y: 0 };
  #paddle = 0;

  reset({ seed }: ResetOptions = {}): ResetResult<Uint8Array> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#ball = { x: this.#random.integer(CELLS), y: 0 };
    this.#paddle = this.#random.integer(CELLS);
    return { observation: this.#draw() };
  }

  step(move: number): StepResult<Uint8Array> {
    this.#paddle = Math.min(Math.max(this.#paddle + move, 0), CELLS - 1);
    const terminated = ++this.#ball.y === CELLS - 1;
    const isSuccess = terminated && this.#ball.x === this.#paddle;
    const reward = terminated ? (isSuccess ? 1 : -1) : 0;
    return { observation: this.#draw(), reward, terminated, truncated: false, info: { isSuccess } };
  }

  render(): Frame {
    const data = new Uint8Array(3 * SIDE * SIDE).map((_, i) => this.#screen[Math.floor(i / 3)]);
    return { width: SIDE, height: SIDE, data };
  }

  #draw(): Uint8Array {
    this.#screen.fill(0);
    this.#fillCell(this.#paddle, CELLS - 1, 128);
    this.#fillCell(this.#ball.x, this.#ball.y, 255);
    return this.#screen;
  }

  #fillCell(x: number, y: number, grey: number): void {
    for (let row = y * CELL; row < (y + 1) * CELL; row++) {
      this.#screen.fill(grey, row * SIDE + x * CELL, row * SIDE + (x + 1) * CELL);
    }
  }
}
