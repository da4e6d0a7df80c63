import { sizeOf, type Shape } from "../../core/arrays.js";
import type { ParameterSpec } from "../parameters.js";
import { tf } from "../../compiler/tf.js";
import { update } from "../training-mode.js";

/** A prime whose square, plus three times itself, is still exact in float32. */
const PRIME = 4093;
/** The key's digits count round these coprime periods, so it repeats only after 2.8e14 draws. */
const PERIODS = [4093, 4091, 4079, 4073];
const ROUNDS = 6;

/**
 * The state of a network's random numbers. As a parameter it follows from the seed and is saved
 * with the weights, and no program needs the host to draw for it.
 */
export function noiseKey(name: string): ParameterSpec {
  return {
    name,
    shape: [PERIODS.length],
    trainable: false,
    initialize: (out, _shape, random) => out.set(PERIODS.map((period) => random.integer(period))),
  };
}

/**
 * Fresh values between 0 and 1. Each is its place in a row, put through a Feistel network whose
 * round keys come from `key` and from the row's number.
 */
export function drawUniform(key: tf.Tensor, shape: Shape): tf.Tensor {
  const digits = tf.unstack(update(key, (old) => old.floor().add(1).mod(tf.tensor1d(PERIODS))));
  const row = twoDigits(tf.range(0, shape[0]).reshape([-1, 1]));
  let [left, right] = twoDigits(tf.range(0, sizeOf(shape.slice(1))));
  for (let round = 0; round < ROUNDS; round++) {
    const roundKey = digits[round % digits.length].add(row[round % 2]);
    [left, right] = [right, right.square().add(left).add(roundKey).mod(PRIME)];
  }
  // Midpoints of a grid of 4093 × 1024, which float32 keeps clear of 0 and 1.
  const fine = left.mul(0.25).floor().add(0.5).div(1024);
  return right
    .add(fine)
    .div(PRIME)
    .reshape([...shape]);
}

function twoDigits(numbers: tf.Tensor): tf.Tensor[] {
  return [numbers.div(PRIME).floor(), numbers.mod(PRIME)];
}

/** Standard normal values, by the Box–Muller transform. */
export function drawNormal(key: tf.Tensor, shape: Shape): tf.Tensor {
  const radius = drawUniform(key, shape).log().mul(-2).sqrt();
  return radius.mul(
    drawUniform(key, shape)
      .mul(2 * Math.PI)
      .cos(),
  );
}

/** Zeroes a share `rate` of `x`, and scales the rest up to keep the mean. */
export function dropOut(
  key: tf.Tensor,
  x: tf.Tensor,
  rate: number,
  shape: Shape = x.shape,
): tf.Tensor {
  const kept = tf.cast(drawUniform(key, shape).greaterEqual(rate), "float32");
  return x.mul(kept.mul(1 / (1 - rate)));
}
