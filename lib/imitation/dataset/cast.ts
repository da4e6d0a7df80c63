import { ARRAY_TYPES, sameShape, isFloat } from "../../../core/arrays.js";
import type { Shape, TypedArray } from "../../../core/arrays.js";
import { Batch } from "../../../core/batch.js";
import { SpaceError, messageOf } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import type { LeafSpace, Space } from "../../../core/spaces/index.js";

/** One part of an observation or action, for every row. */
export interface Column {
  /** See `Leaf`. */
  readonly path: string;
  /** Of one row. */
  readonly shape: Shape;
  readonly data: TypedArray;
}

export function columnsOf({ space, columns }: Batch): Column[] {
  return space.leaves.map(({ path, space: { shape } }, i) => ({ path, shape, data: columns[i] }));
}

/** Whether each part of `space` has a column of its shape. Axes of length 1 do not count. */
export function columnsFit(columns: readonly Column[], { leaves }: Space): boolean {
  const squeezed = (shape: Shape): Shape => shape.filter((length) => length !== 1);
  return (
    columns.length === leaves.length &&
    leaves.every(({ path, space }) => {
      const column = columns.find((one) => one.path === path);
      return column && sameShape(squeezed(column.shape), squeezed(space.shape));
    })
  );
}

/** The columns as members of `space`, copied only where their type differs. `what` names them. */
export function castColumns(
  what: string,
  columns: readonly Column[],
  rows: number,
  space: Space,
): Batch {
  if (!columnsFit(columns, space)) {
    const parts = columns.map(({ path, shape }) => `${path && `${path}: `}${inspect(shape)}`);
    throw new SpaceError(
      `The dataset's ${what} have the shape ${parts.join(", ")}, which does not fit ` +
        `${space.toString()}. Use the env, and the wrappers, that they were recorded on.`,
    );
  }
  const cast = space.leaves.map(({ path, space: leaf }) =>
    castLeaf(what, columns.find((one) => one.path === path)!.data, rows, leaf),
  );
  return new Batch(space, rows, cast);
}

function castLeaf(what: string, data: TypedArray, rows: number, space: LeafSpace): TypedArray {
  const Type = ARRAY_TYPES[space.dtype];
  if (space.type === "Box" && data instanceof Type) return data;
  const out = [new Type(data.length)];
  if (space.type === "Box" && isFloat(space.dtype)) {
    out[0].set(data);
    return out[0];
  }
  const { size } = space;
  let row = 0;
  try {
    for (; row < rows; row++) {
      space.write(size === 1 ? data[row] : data.subarray(row * size, (row + 1) * size), out, row);
    }
  } catch (cause) {
    throw new SpaceError(`Row ${row} of the dataset's ${what} does not fit. ${messageOf(cause)}`, {
      cause,
    });
  }
  return out[0];
}
