import type { Random } from "../core/random.js";
import type { Initializer } from "./parameters.js";

export function constant(value: number): Initializer {
  return (out) => void out.fill(value);
}

/** Uniform within ±1/√fanIn, as PyTorch starts its weights and biases. */
export function fanInUniform(fanIn: number): Initializer {
  const limit = 1 / Math.sqrt(fanIn);
  return (out, _shape, random) => {
    for (let i = 0; i < out.length; i++) out[i] = random.uniform(-limit, limit);
  };
}

/**
 * A random matrix with orthogonal rows or columns, whichever are fewer, of length `gain` (Saxe et
 * al. 2013, arXiv:1312.6120). The last axis is the output; all others together are the input.
 */
export function orthogonal(gain: number): Initializer {
  return (out, shape, random) => {
    const outputs = shape[shape.length - 1];
    const inputs = out.length / outputs;
    if (inputs >= outputs) return fillOrthogonalColumns(out, outputs, gain, random);
    const transposed = new Float32Array(out.length);
    fillOrthogonalColumns(transposed, inputs, gain, random);
    for (let i = 0; i < inputs; i++) {
      for (let j = 0; j < outputs; j++) out[i * outputs + j] = transposed[j * inputs + i];
    }
  };
}

/**
 * Kac's walk: from the identity, rotate random pairs of rows by random angles. It tends to the
 * uniform distribution that a QR decomposition samples, in O(n² log n) rather than O(n³).
 */
function fillOrthogonalColumns(
  out: Float32Array,
  columns: number,
  gain: number,
  random: Random,
): void {
  const rows = out.length / columns;
  for (let i = 0; i < columns; i++) out[i * columns + i] = random.integer(2) ? gain : -gain;
  const offsets = Int32Array.from({ length: rows }, (_, row) => row * columns);
  // The entries' excess kurtosis starts near `rows`, and each round leaves three quarters of it.
  const rounds = Math.log(100 * rows) / Math.log(4 / 3);
  for (let round = 0; round < rounds; round++) {
    random.shuffle(offsets);
    for (let row = 1; row < rows; row += 2) {
      rotate(out, offsets[row - 1], offsets[row], columns, random.uniform(0, 2 * Math.PI));
    }
  }
}

function rotate(out: Float32Array, a: number, b: number, length: number, angle: number): void {
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  for (let i = 0; i < length; i++) {
    const x = out[a + i];
    const y = out[b + i];
    out[a + i] = cos * x - sin * y;
    out[b + i] = sin * x + cos * y;
  }
}
