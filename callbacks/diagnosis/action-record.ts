import { Batch, type Space } from "../../core/index.js";
import type { Actor } from "../evaluation/play.js";

/** An element of a Box that an agent holds at one of its bounds. */
export interface StuckAction {
  path: string;
  element: number;
  bound: number;
  /** Of the agent's actions. */
  share: number;
}

const MAX_ROWS = 10_000;
/** Within this share of a Box's width, an action is at its bound. */
const NEAR = 0.01;
const STUCK_SHARE = 0.95;

/** Lets an agent act, and keeps its first actions. */
export class ActionRecord implements Actor {
  readonly #agent: Actor;
  readonly #actions: Batch;
  #count = 0;

  constructor(agent: Actor, space: Space) {
    this.#agent = agent;
    this.#actions = new Batch(space, MAX_ROWS);
  }

  async act(observations: Batch): Promise<Batch> {
    const actions = await this.#agent.act(observations);
    for (let row = 0; row < actions.size && this.#count < MAX_ROWS; row++) {
      if (observations.acting?.[row] !== 0) this.#actions.copyRow(this.#count++, actions, row);
    }
    return actions;
  }

  /** The median of each element, which is also any choice that it makes most of the time. */
  typical(): Batch {
    const action = new Batch(this.#actions.space, 1);
    action.columns.forEach((column, leaf) => {
      for (let i = 0; i < column.length; i++) {
        column[i] = this.#values(leaf, i).sort()[this.#count >> 1];
      }
    });
    return action;
  }

  findStuck(): StuckAction | undefined {
    for (const [leaf, { path, space }] of this.#actions.space.leaves.entries()) {
      if (space.type !== "Box" || !space.isBounded) continue;
      for (let element = 0; element < space.size; element++) {
        const [low, high] = [space.low[element], space.high[element]];
        const values = this.#values(leaf, element);
        for (const bound of [low, high]) {
          const near = values.filter((value) => Math.abs(value - bound) < NEAR * (high - low));
          const share = near.length / values.length;
          if (share >= STUCK_SHARE) return { path, element, bound, share };
        }
      }
    }
    return undefined;
  }

  #values(leaf: number, element: number): Float64Array {
    const { space, columns } = this.#actions;
    const { size } = space.leaves[leaf].space;
    return Float64Array.from(
      { length: this.#count },
      (_, row) => columns[leaf][row * size + element],
    );
  }
}
