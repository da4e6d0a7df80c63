import { constant } from "./initializers.js";
import type { Layer } from "./parameters.js";

const EPSILON = 1e-5;

/** Standardises each row, then scales and shifts it (Ba et al. 2016, arXiv:1607.06450). */
export function layerNorm(name: string, size: number): Layer {
  const weight = `${name}.weight`;
  const bias = `${name}.bias`;
  return {
    outputSize: size,
    parameters: [
      { name: weight, shape: [size], initialize: constant(1) },
      { name: bias, shape: [size], initialize: constant(0) },
    ],
    apply(weights, x) {
      const centered = x.sub(x.mean(-1, true));
      const scale = centered.square().mean(-1, true).add(EPSILON).rsqrt();
      return centered.mul(scale).mul(weights[weight]).add(weights[bias]);
    },
  };
}
