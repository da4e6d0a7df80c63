import { inUnitsOf } from "../../core/acting/rescaled-actions.js";
import { SpaceError, copyFrom, inspect, isFloat, isList, messageOf } from "../../core/index.js";
import type { Batch, LeafSpace, Space, TypedArray } from "../../core/index.js";
import type { EnvGroup } from "./env-group.js";
import type { VecActions } from "../vec-env.js";

/** Checks a step's actions and copies them into the groups' buffers, before any env moves. */
export class ActionWriter {
  readonly #space: Space;
  readonly #groups: readonly EnvGroup[];
  readonly #numEnvs: number;
  /** The space of the last Batch, known to be laid out like ours. */
  #batchSpace: Space<unknown>;

  constructor(space: Space, groups: readonly EnvGroup[], numEnvs: number) {
    this.#space = this.#batchSpace = space;
    this.#groups = groups;
    this.#numEnvs = numEnvs;
  }

  write(given: VecActions): void {
    const actions = inUnitsOf(this.#space, given);
    const batch = (actions as Batch | undefined)?.columns ? (actions as Batch) : undefined;
    const count = batch?.size ?? (isList(actions) ? actions.length : undefined);
    if (count !== this.#numEnvs) {
      throw new SpaceError(
        `step() was given ${count === undefined ? inspect(actions) : `${count} actions`} but ` +
          `needs a Batch or an array of ${this.#numEnvs}: one action for each env.`,
      );
    }
    if (batch) this.#checkLayout(batch);
    for (const group of this.#groups) {
      if (batch) this.#writeBatch(batch, group);
      else this.#writeList(actions as ArrayLike<unknown>, group);
    }
  }

  #checkLayout({ space, columns, size }: Batch): void {
    const { leaves } = this.#space;
    let fits = columns.length === leaves.length;
    for (let i = 0; fits && i < leaves.length; i++) {
      fits = columns[i].length === size * leaves[i].space.size;
      if (space !== this.#batchSpace) fits &&= space.leaves[i].path === leaves[i].path;
    }
    if (!fits) {
      throw new SpaceError(
        `step() was given a Batch of ${space.toString()}, whose data does not fit ${size} actions ` +
          `of ${this.#space.toString()}.`,
      );
    }
    this.#batchSpace = space;
  }

  #writeBatch({ columns }: Batch, { first, buffers }: EnvGroup): void {
    for (let i = 0; i < columns.length; i++) {
      const { space } = this.#space.leaves[i];
      checkColumn(space, columns[i], first, buffers.count, 0);
      copyFrom(columns[i], buffers.actions[i], first * space.size);
    }
  }

  #writeList(actions: ArrayLike<unknown>, { first, buffers }: EnvGroup): void {
    for (let row = 0; row < buffers.count; row++) {
      const action = actions[first + row];
      // A finished env needs no action.
      if ((action === undefined || action === null) && buffers.isFinished(row)) continue;
      try {
        this.#space.write(inUnitsOf(this.#space, action), buffers.actions, row);
      } catch (error) {
        throw badAction(first + row, messageOf(error));
      }
    }
    for (let i = 0; i < buffers.actions.length; i++) {
      const { space } = this.#space.leaves[i];
      if (space.type === "Box") checkColumn(space, buffers.actions[i], 0, buffers.count, first);
    }
  }
}

/** Checks the actions of the agents that are acting. */
export function checkActingRows(space: Space, { columns }: Batch, acting: Uint8Array): void {
  for (let i = 0; i < columns.length; i++) {
    const leaf = space.leaves[i].space;
    for (let row = 0; row < acting.length; row++)
      if (acting[row]) checkColumn(leaf, columns[i], row, 1, 0);
  }
}

/** Checks `count` rows from `first` on. A Box's bounds are left to the env, which often clips. */
function checkColumn(
  space: LeafSpace,
  column: TypedArray,
  first: number,
  count: number,
  envOfRow0: number,
): void {
  const { size } = space;
  const low = space.type === "Discrete" ? space.start : 0;
  const isWhole = !isFloat(space.dtype);
  for (let row = first; row < first + count; row++) {
    for (let i = 0; i < size; i++) {
      const element = column[row * size + i];
      let isValid = isWhole ? Number.isInteger(element) : Number.isFinite(element);
      if (space.type !== "Box") isValid &&= element >= low && element < low + optionsOf(space, i);
      if (isValid) continue;
      const action = inspect(space.read([column], row));
      throw badAction(envOfRow0 + row, `${action} is not in ${space.toString()}.`);
    }
  }
}

function optionsOf(space: Exclude<LeafSpace, { type: "Box" }>, element: number): number {
  if (space.type === "Discrete") return space.n;
  return space.type === "MultiDiscrete" ? space.nvec[element] : 2;
}

function badAction(envIndex: number, reason: string): SpaceError {
  return new SpaceError(`The action for env ${envIndex} is invalid, so no env stepped. ${reason}`);
}
