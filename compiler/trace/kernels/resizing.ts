import { sizeOf } from "../../../core/arrays.js";
import type { tf } from "../../tf.js";
import { constant, gather, range, reshape, transpose, type View } from "../../graph/index.js";
import { add, mul } from "./formulas.js";
import { typed, type Lowering, type Lowerings } from "./lowering.js";

type Attrs = tf.ResizeBilinearAttrs;

/** Each new position is a sum over taps of `weights[position] · old[indices[position]]`. */
type Taps = { indices: number[]; weights: number[] }[];
export type Sampler = (from: number, to: number, attrs: Attrs) => Taps;

/** Where the new positions lie among the old ones. */
function positions(from: number, to: number, { alignCorners, halfPixelCenters }: Attrs): number[] {
  const step = alignCorners && to > 1 ? (from - 1) / (to - 1) : from / to;
  return range(to).map((i) => step * (halfPixelCenters ? i + 0.5 : i));
}

export const nearest: Sampler = (from, to, attrs) => {
  const round = attrs.alignCorners ? Math.round : Math.floor;
  const indices = positions(from, to, attrs).map((at) => Math.min(from - 1, round(at)));
  return [{ indices, weights: indices.map(() => 1) }];
};

export const linear: Sampler = (from, to, attrs) => {
  const places = positions(from, to, attrs).map((at) =>
    Math.max(0, attrs.halfPixelCenters ? at - 0.5 : at),
  );
  return [
    { indices: places.map(Math.floor), weights: places.map((at) => 1 - (at % 1)) },
    {
      indices: places.map((at) => Math.min(from - 1, Math.ceil(at))),
      weights: places.map((at) => at % 1),
    },
  ];
};

/** Treats one axis as the rows of a table, and the others as its columns. */
function alongAxis(x: View, axis: number, change: (table: View) => View): View {
  const [outer, inner] = [x.shape.slice(0, axis), x.shape.slice(axis + 1)].map(sizeOf);
  const swap = [1, 0, 2];
  const moved = transpose(reshape(x, [outer, x.shape[axis], inner]), swap);
  const changed = change(reshape(moved, [x.shape[axis], outer * inner]));
  const [length] = changed.shape;
  return reshape(
    transpose(reshape(changed, [length, outer, inner]), swap),
    x.shape.with(axis, length),
  );
}

const list = (values: number[]): View => constant(values, [values.length]);
const column = (values: number[]): View => constant(values, [values.length, 1]);

function resize(sample: Sampler): Lowering {
  return ({ images }, attrs: Attrs) => {
    const resized = [1, 2].reduce<View>((x, axis) => {
      const taps = sample(x.shape[axis], attrs.size[axis - 1], attrs);
      return alongAxis(x, axis, (table) =>
        taps.map((tap) => mul(gather(table, list(tap.indices)), column(tap.weights))).reduce(add),
      );
    }, images);
    return typed(resized, sample === nearest ? images.dtype : "float32");
  };
}

export const RESIZING_KERNELS: Lowerings = {
  ResizeBilinear: resize(linear),
  ResizeNearestNeighbor: resize(nearest),
};
