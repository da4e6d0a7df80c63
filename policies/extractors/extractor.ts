import { SpaceError, type LeafSpace } from "../../core/index.js";
import { isImage } from "../../core/transforms/images.js";
import { oneHot } from "../ops.js";
import type { Layer } from "../parameters.js";
import { tf } from "../../compiler/tf.js";

/** Turns observations, a tensor `[batch, leaf size]` for each leaf of the space, into features. */
export type Extractor = Layer<readonly tf.Tensor[]>;

/** float32 holds every integer up to this one. */
const MAX_EXACT = 2 ** 24;

/** One leaf as a flat vector of floats: choices one-hot, and images from 0 to 1 if asked. */
export function encodeLeaf(space: LeafSpace, normalizeImages: boolean): Layer {
  const layer = (outputSize: number, encode: (x: tf.Tensor) => tf.Tensor): Layer => ({
    outputSize,
    parameters: [],
    apply: (_weights, x) => encode(x),
  });
  switch (space.type) {
    case "Discrete":
      if (Math.abs(space.start) + space.n > MAX_EXACT) {
        throw new SpaceError(
          `A policy cannot observe ${space.toString()}: its values must lie within ±${MAX_EXACT}. ` +
            `Number them from 0, or use a Box.`,
        );
      }
      return layer(space.n, (x) => oneHot(x, space.n, space.start));
    case "MultiDiscrete": {
      const runs = equalRuns(space.nvec);
      const counts = runs.map(({ count }) => count);
      return layer(
        space.nvec.reduce((sum, n) => sum + n),
        (x) =>
          tf.concat(
            tf
              .split(x, counts, 1)
              .map((run, i) => oneHot(run, runs[i].n).reshape([x.shape[0], -1])),
            1,
          ),
      );
    }
    default:
      return layer(space.size, normalizeImages && isImage(space) ? (x) => x.div(255) : (x) => x);
  }
}

/** Neighbouring choices of equal size, which a graph can treat as one. */
export function equalRuns(nvec: readonly number[]): { n: number; count: number }[] {
  const runs: { n: number; count: number }[] = [];
  for (const n of nvec) {
    const last = runs.at(-1);
    if (last?.n === n) last.count++;
    else runs.push({ n, count: 1 });
  }
  return runs;
}
