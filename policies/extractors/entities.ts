import { tf } from "../../compiler/tf.js";
import type { Entities } from "../../core/spaces/index.js";
import { dense, mlp } from "../layers.js";
import type { Layer } from "../parameters.js";

export interface EntityOptions {
  /** Begins the names of the parameters. */
  name: string;
  /** The width of each entity's code. */
  featuresDim: number | null;
  entityAttention?: boolean;
  /** See `dense`. */
  gain?: number;
}

const WIDTH = 32;

/**
 * Deep Sets (Zaheer et al. 2017, arXiv:1703.06114): one MLP codes every entity, and the features
 * are the codes' mean, their maximum, and how full the list is. With attention, the entities first
 * read each other, as in a Set Transformer's block (Lee et al. 2019, arXiv:1810.00825).
 */
export function entitiesLayer({ entity, max }: Entities, options: EntityOptions): Layer {
  const { name, gain } = options;
  const width = options.featuresDim ?? WIDTH;
  const coder = mlp(name, entity.size, { widths: [width, width], activation: "relu", gain });
  const attention = options.entityAttention && dense(`${name}.attention`, width, 3 * width, gain);
  const middle = Array.from(entity.low, (low, i) => (low + entity.high[i]) / 2);
  const radius = Array.from(entity.low, (low, i) => (entity.high[i] - low) / 2 || 1);
  return {
    outputSize: 2 * width + 1,
    parameters: [...coder.parameters, ...(attention ? attention.parameters : [])],
    apply(weights, leaf) {
      const [flags, numbers] = tf.split(leaf.reshape([-1, entity.size + 1]), [1, entity.size], 1);
      const present = flags.reshape([-1, max, 1]);
      let codes = coder.apply(weights, numbers.sub(middle).div(radius));
      if (attention) {
        const projected = attention.apply(weights, codes).reshape([-1, max, 3 * width]);
        const [queries, keys, values] = tf.split(projected, 3, 2);
        const scores = tf.matMul(queries, keys, false, true).div(Math.sqrt(width));
        const shares = scores.add(flags.reshape([-1, 1, max]).sub(1).mul(1e9)).softmax();
        codes = codes.add(tf.matMul(shares, values).reshape([-1, width])).relu();
      }
      // No code is negative, so the zeros of absent entities leave the maximum as it is.
      const kept = codes.reshape([-1, max, width]).mul(present);
      const count = present.sum(1);
      return tf.concat([kept.sum(1).div(count.maximum(1)), kept.max(1), count.div(max)], 1);
    },
  };
}
