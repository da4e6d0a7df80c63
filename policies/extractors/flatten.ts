import type { Space } from "../../core/spaces/index.js";
import { tf } from "../tf.js";
import { encodeLeaf } from "./extractor.js";
import type { Extractor } from "./extractor.js";

/** The encoded leaves of an observation, end to end. */
export function flattenExtractor(space: Space, normalizeImages: boolean): Extractor {
  const encoders = space.leaves.map((leaf) => encodeLeaf(leaf.space, normalizeImages));
  return {
    outputSize: encoders.reduce((size, encoder) => size + encoder.outputSize, 0),
    parameters: [],
    apply: (weights, leaves) =>
      tf.concat(
        encoders.map((encoder, i) => encoder.apply(weights, leaves[i])),
        1,
      ),
  };
}
