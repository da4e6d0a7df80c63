import type { Box, LeafSpace } from "../../core/spaces/index.js";
import { tf } from "../../compiler/tf.js";
import type { Distribution } from "./distribution.js";

/** Envs write "no bound" as a huge number too. */
const WIDEST = { float: 1e15, whole: 2 ** 30 };

/**
 * `distribution` with −1 and 1 moved to the bounds of `box`. Densities stay those from before the
 * move, so that no loss depends on the units. An action without two bounds stays as it is.
 */
export function scaledToBounds(distribution: Distribution, box: Box): Distribution {
  if (!isRescaled(box)) return distribution;
  const { centers, radii } = boundsOf(box);
  const [center, radius] = [tf.tensor1d(centers), tf.tensor1d(radii)];
  const scale = (actions: tf.Tensor): tf.Tensor => actions.mul(radius).add(center);
  const unscale = (actions: tf.Tensor): tf.Tensor => actions.sub(center).div(radius);
  return {
    sample: (noise) => scale(distribution.sample(noise)),
    mode: () => scale(distribution.mode()),
    logProb: (actions) => distribution.logProb(unscale(actions)),
    entropy: (actions) => distribution.entropy(actions && unscale(actions)),
    describe() {
      const { mean, std } = distribution.describe();
      return { mean: scale(mean), std: std.mul(radius) };
    },
  };
}

/** Whether `scaledToBounds` changes anything in this space. */
export function isRescaled(space: LeafSpace): boolean {
  if (space.type !== "Box") return false;
  const { centers, radii } = boundsOf(space);
  return centers.some((x) => x !== 0) || radii.some((x) => x !== 1);
}

function boundsOf(box: Box): Record<"centers" | "radii", Float32Array> {
  const centers = new Float32Array(box.size);
  const radii = new Float32Array(box.size).fill(1);
  box.low.forEach((low, i) => {
    const radius = (box.high[i] - low) / 2;
    if (!(radius > 0 && radius < WIDEST[box.isWhole ? "whole" : "float"])) return;
    centers[i] = low + radius;
    radii[i] = radius;
  });
  return { centers, radii };
}
