import { isList } from "../arrays.js";
import { SpaceError, UsageError } from "../errors.js";
import { inspect } from "../inspect.js";
import type { Space } from "../spaces/index.js";

/** Flags for the allowed actions. For a Batch: each row's, end to end or as a list of rows. */
export type ActionMask = ArrayLike<number | boolean> | readonly ArrayLike<number | boolean>[];

export function isMaskable(actionSpace: Space): boolean {
  return actionSpace.leaves.some(({ space }) => space.type !== "Box");
}

export function checkMaskable(actionSpace: Space): void {
  if (isMaskable(actionSpace)) return;
  throw new SpaceError(
    `An action mask was given, but ${actionSpace.toString()} has no choices to mask.`,
  );
}

/** `calls` shows how to pass one. */
export function missingMask(calls: string): UsageError {
  return new UsageError(
    `This model was trained with action masks, so without one it may pick a forbidden action. ` +
      `Call ${calls}.`,
  );
}

/** The number of options in each choice that an action mask covers, in order. A Box has none. */
export function maskedChoices(actionSpace: Space): number[] {
  if (!isMaskable(actionSpace)) {
    throw new SpaceError(
      `It has actionMask(), but ${actionSpace.toString()} is continuous and cannot be masked.`,
    );
  }
  return actionSpace.leaves.flatMap(({ space }) => {
    if (space.type === "Discrete") return [space.n];
    if (space.type === "MultiDiscrete") return space.nvec;
    return space.type === "MultiBinary" ? new Array<number>(space.n).fill(2) : [];
  });
}

/** One choice in an action: where it is in a Batch's columns, and where its flags are in a mask. */
export interface MaskedElement {
  leaf: number;
  element: number;
  /** The value of its first option. */
  first: number;
  offset: number;
  nOptions: number;
}

export function maskedElements(actionSpace: Space): MaskedElement[] {
  const choices = maskedChoices(actionSpace);
  const elements: MaskedElement[] = [];
  let offset = 0;
  actionSpace.leaves.forEach(({ space }, leaf) => {
    const first = space.type === "Discrete" ? space.start : 0;
    for (let element = 0; space.type !== "Box" && element < space.size; element++) {
      const nOptions = choices[elements.length];
      elements.push({ leaf, element, first, offset, nOptions });
      offset += nOptions;
    }
  });
  return elements;
}

export function maskLength(actionSpace: Space): number {
  return maskedChoices(actionSpace).reduce((sum, n) => sum + n);
}

/** Checks the masks that callers give, and packs them as programs read them. */
export class MaskReader {
  readonly #space: Space;
  readonly #choices: readonly number[];
  readonly #length: number;
  #masks = new Uint8Array();

  constructor(actionSpace: Space) {
    checkMaskable(actionSpace);
    this.#space = actionSpace;
    this.#choices = maskedChoices(actionSpace);
    this.#length = maskLength(actionSpace);
  }

  /** The next call overwrites the result. */
  read(given: ActionMask, rows: number): Uint8Array {
    const isNested = isList(given) && isList(given[0]);
    const flags = isNested
      ? Array.from(given as ArrayLike<unknown>, (row) => this.#row(row)).flat()
      : given;
    if (!isList(flags) || flags.length !== rows * this.#length) throw this.#misfit(given, rows);
    if (this.#masks.length !== flags.length) this.#masks = new Uint8Array(flags.length);
    for (let row = 0, i = 0; row < rows; row++) {
      for (const options of this.#choices) {
        let allowed = 0;
        for (const end = i + options; i < end; i++) {
          const flag = flags[i];
          if (flag !== 0 && flag !== 1 && typeof flag !== "boolean")
            throw this.#misfit(given, rows);
          allowed |= this.#masks[i] = flag ? 1 : 0;
        }
        if (allowed) continue;
        throw new SpaceError(
          `The action mask${rows > 1 ? ` of row ${row}` : ""} allows no action. ` +
            `It must allow one for each choice in ${this.#space.toString()}.`,
        );
      }
    }
    return this.#masks;
  }

  #row(row: unknown): unknown[] {
    if (!isList(row) || row.length !== this.#length) throw this.#misfit(row, 1);
    return Array.from(row);
  }

  #misfit(given: unknown, rows: number): SpaceError {
    return new SpaceError(
      `The action mask is ${inspect(given)}, but ${this.#space.toString()} needs ${this.#length} ` +
        `flags (0, 1, true or false)${rows > 1 ? ` for each of ${rows} rows` : ""}.`,
    );
  }
}
