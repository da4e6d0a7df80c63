import { Box, EnvError, inspect, type Discrete } from "../../core/index.js";
import type { Frame } from "../env.js";
import type {
  MultiAgentEnv,
  MultiAgentReset,
  MultiAgentStep,
} from "../multi-agent/multi-agent-env.js";
import { BLUE, Canvas, GREY, ORANGE } from "../rendering/canvas.js";

/** A position: the board, and whose turn it is. */
export type BoardState = { cells: Uint8Array; mover: number };

/** The mover's score, or undefined while the game goes on. */
export type Outcome = 1 | 0 | -1 | undefined;

/**
 * Two players who take turns to put stones on a board. The mover sees `[rows, columns, 2]`: its own
 * stones, then the other's. The end pays 1 for a win, −1 for a loss and 0 for a draw.
 */
export abstract class BoardGame implements MultiAgentEnv<Float32Array, number> {
  readonly observationSpace: Box;
  abstract readonly actionSpace: Discrete;
  readonly maxAgents = 2;
  /** Row by row from the top: 0 where empty, or 1 plus the owner's place in `players`. */
  readonly cells: Uint8Array;
  /** The place in `players` of the one to move. */
  mover = 0;

  constructor(
    readonly players: readonly [first: string, second: string],
    readonly rows: number,
    readonly columns: number,
  ) {
    this.observationSpace = new Box({ low: 0, high: 1, shape: [rows, columns, 2] });
    this.cells = new Uint8Array(rows * columns);
  }

  reset(): MultiAgentReset<Float32Array> {
    this.cells.fill(0);
    this.mover = 0;
    this.setUp?.();
    return { observations: this.#observations() };
  }

  step(actions: Record<string, number>): MultiAgentStep<Float32Array> {
    const id = this.players[this.mover];
    const action = actions[id];
    if (!this.actionSpace.contains(action) || !this.isLegal(action)) {
      throw new EnvError(
        `It is ${id}'s turn, and ${inspect(action)} is not a legal move. See actionMask().`,
      );
    }
    const score = this.play(action);
    this.mover = 1 - this.mover;
    if (score === undefined) return { observations: this.#observations() };
    const other = this.players[this.mover];
    return {
      observations: {},
      rewards: { [id]: score, [other]: 0 - score },
      terminated: { [id]: true, [other]: true },
    };
  }

  /** The mover's legal moves. */
  actionMask(id?: string): Uint8Array;
  actionMask(): Uint8Array {
    const mask = new Uint8Array(this.actionSpace.n);
    for (let action = 0; action < mask.length; action++) if (this.isLegal(action)) mask[action] = 1;
    return mask;
  }

  /** What the mover sees. */
  observe(): Float32Array {
    const { cells, mover } = this;
    const observation = new Float32Array(cells.length * 2);
    for (let i = 0; i < cells.length; i++) {
      if (cells[i] !== 0) observation[2 * i + ((cells[i] - 1) ^ mover)] = 1;
    }
    return observation;
  }

  render(): Frame {
    const { rows, columns } = this;
    const middle = [(columns - 1) / 2, (1 - rows) / 2] as const;
    const canvas = new Canvas(60 * columns, 60 * rows, columns, middle);
    this.cells.forEach((cell, i) => {
      const center = [i % columns, -Math.floor(i / columns)] as const;
      canvas.disc(center, cell ? 0.85 : 0.15, [GREY, ORANGE, BLUE][cell]);
    });
    return canvas.frame;
  }

  getState(): BoardState {
    return { cells: this.cells.slice(), mover: this.mover };
  }

  setState(state: unknown): void {
    const { cells, mover } = (state ?? {}) as Partial<BoardState>;
    if (cells?.length !== this.cells.length || (mover !== 0 && mover !== 1))
      throw new EnvError(`${inspect(state)} is not what this game's getState() returns.`);
    this.cells.set(cells);
    this.mover = mover;
  }

  /** Puts the first stones on the empty board. */
  protected setUp?(): void;

  protected abstract isLegal(action: number): boolean;

  /** Makes a legal move for `mover`. */
  protected abstract play(action: number): Outcome;

  #observations(): Record<string, Float32Array> {
    const observations: Record<string, Float32Array> = {};
    observations[this.players[this.mover]] = this.observe();
    return observations;
  }
}
