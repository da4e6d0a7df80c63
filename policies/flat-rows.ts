import { sizeOf, type Shape, type LeafSpace } from "../core/index.js";
import { isImage } from "../core/transforms/images.js";
import { tf } from "../compiler/index.js";
import { encodeLeaf } from "./extractors/extractor.js";
import { clamp, split } from "./ops.js";
import type { PolicyInput, Spaces } from "./policy.js";

/** Larger images are averaged down to at most this many pixels a side. */
const LONGEST_SIDE = 32;

/**
 * Observations, and then any actions, as `[rows, size]` floats for an MLP. Choices are one-hot and
 * images are small. Amounts are those that the env is given, with their bounds at −1 and 1.
 */
export function flatRows(spaces: Spaces, input: PolicyInput, actions?: tf.Tensor): tf.Tensor {
  const parts = spaces.observationSpace.leaves.map(({ space }, i) => {
    const flat = tf.cast(encodeLeaf(space, true).apply({}, input.observations[i]), "float32");
    return isImage(space) ? shrink(flat, space.shape) : flat;
  });
  if (actions) {
    const leaves = spaces.actionSpace.leaves.map(({ space }) => space);
    const sizes = leaves.map(({ size }) => size);
    parts.push(...split(actions, sizes, 1).map((part, i) => encodeAction(leaves[i], part)));
  }
  return tf.concat(parts, 1);
}

/** The size of a row of `flatRows` without actions. */
export function flatSize({ observationSpace: { leaves } }: Spaces): number {
  const sizeOfLeaf = (space: LeafSpace): number =>
    isImage(space) ? sizeOf(space.shape.map(shrunkSide)) : encodeLeaf(space, true).outputSize;
  return leaves.reduce((sum, { space }) => sum + sizeOfLeaf(space), 0);
}

const cellOf = (side: number): number => Math.ceil(side / LONGEST_SIDE);
const shrunkSide = (side: number): number => Math.floor(side / cellOf(side));

/** One axis at a time, so that the channels may come first or last. */
function shrink(images: tf.Tensor, shape: Shape): tf.Tensor {
  const small = shape.reduce((x, side, axis) => {
    const [cell, cells, inner] = [cellOf(side), shrunkSide(side), sizeOf(shape.slice(axis + 1))];
    if (cell === 1) return x;
    const whole = x.reshape([-1, side * inner]).slice(0, [-1, cells * cell * inner]);
    return whole.reshape([-1, cell, inner]).mean(1);
  }, images);
  return small.reshape([images.shape[0], -1]);
}

function encodeAction(space: LeafSpace, x: tf.Tensor): tf.Tensor {
  if (space.type !== "Box") {
    const choices = space.type === "Discrete" ? x.add(space.start) : x;
    return tf.cast(encodeLeaf(space, false).apply({}, choices), "float32");
  }
  const [low, high] = [Array.from(space.low), Array.from(space.high)];
  // Bounds as large as a float can be stand for none.
  const isRange = low.map((least, i) => high[i] > least && high[i] - least < 1e30);
  const center = low.map((least, i) => (isRange[i] ? (least + high[i]) / 2 : 0));
  const radius = low.map((least, i) => (isRange[i] ? (high[i] - least) / 2 : 1));
  const taken = clamp(x, tf.tensor1d(low), tf.tensor1d(high));
  return (space.isWhole ? taken.round() : taken).sub(tf.tensor1d(center)).div(tf.tensor1d(radius));
}
