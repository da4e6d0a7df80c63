import type { Shape } from "../../../core/arrays.js";
import type { Weights } from "../../../policies/parameters.js";
import { withTap, type LayerUse, type Tap } from "../../../policies/taps.js";
import { tf } from "../../../compiler/tf.js";
import { withGradients } from "../../../compiler/gradients.js";
import { movingAverage, type OptimizerState } from "../optimizer.js";
import { secondMoments } from "./blocks.js";
import { isCentered, type FisherLayout } from "./fisher-layout.js";
import { inputSamples } from "./layer-samples.js";

/** `[batch]`: the log-likelihood of an outcome that was drawn from the network itself. */
export type LogLikelihood = (weights: Weights) => tf.Tensor;

/** A use of a layer, as a forward pass comes to it. */
export type Site = Pick<LayerUse, "name" | "parameters"> & { readonly shape: Shape };

/** Inside a program: every use of a layer in `forward`, in order. */
export function findSites(forward: () => unknown): Site[] {
  const sites: Site[] = [];
  withTap(({ name, parameters }, preActivation) => {
    sites.push({ name, parameters, shape: preActivation.shape });
    return preActivation;
  }, forward);
  return sites;
}

export interface Measurement {
  readonly layout: FisherLayout;
  readonly sites: readonly Site[];
  readonly decay: number;
}

/**
 * Inside a program: the estimate's moving averages, with one more batch in them.
 *
 * A layer that is used T times per row, at the positions of an image for example, has
 * F = T · E[a aᵀ] ⊗ E[g gᵀ] (Grosse and Martens 2016, arXiv:1602.01407). The steps of a sequence are
 * rows like any other.
 */
export function measureFisher(
  { layout, sites, decay }: Measurement,
  estimate: OptimizerState,
  weights: Weights,
  logLikelihood: LogLikelihood,
  rowWeights: tf.Tensor,
): OptimizerState {
  const probes = sites.map(({ shape }) => tf.fill([...shape], 0));
  const uses: LayerUse[] = [];
  const tap: Tap = (use, preActivation) => {
    // Kept, since a user's network may be inside a tf.tidy of its own.
    uses.push({ ...use, input: tf.keep(use.input.clone()) });
    return preActivation.add(probes[uses.length - 1]);
  };
  try {
    const loose = layout.loose.map(({ name }) => weights[name]);
    const { result, gradients } = withGradients([...probes, ...loose], () => {
      const perRow = withTap(tap, () => logLikelihood(weights)).mul(rowWeights.sqrt());
      return { loss: perRow.sum(), rows: perRow.size };
    });

    const mass = estimate.mass.mul(decay).add(1 - decay);
    const next: Record<string, tf.Tensor> = { mass };
    const blend = (key: string, value: tf.Tensor): tf.Tensor =>
      (next[key] = movingAverage(estimate[key], value, decay));

    for (const layer of layout.layers) {
      const own = [...uses.keys()].filter((i) => uses[i].name === layer.name);
      const samples = own.map((i) => inputSamples(uses[i]));
      const counts = tf.concat(
        samples.map(({ shape }, nth) => sampleWeights(rowWeights, uses[own[nth]], nth, shape[0])),
      );
      let inputs = tf.concat(samples);
      if (isCentered(layer)) {
        inputs = inputs.sub(blend(`${layer.name}.mean`, inputs.mul(counts).mean(0)).div(mass));
      }
      const extended = tf.concat([inputs, tf.ones([inputs.shape[0], 1])], 1).mul(counts.sqrt());
      blend(`${layer.name}.inputs.moments`, secondMoments(extended, layer.inputs));

      const outputs = tf.concat(own.map((i) => gradients[i].reshape([-1, layer.outputs.length])));
      const usesPerRow = outputs.shape[0] / result.rows;
      blend(`${layer.name}.outputs.moments`, secondMoments(outputs, layer.outputs).mul(usesPerRow));
    }
    // The rows' gradients have mean 0 and are uncorrelated, so their sum has the sum of their squares.
    layout.loose.forEach(({ name }, i) => {
      blend(`${name}.diagonal`, gradients[probes.length + i].square().div(result.rows));
    });
    return next;
  } finally {
    tf.dispose(uses.map(({ input }) => input));
  }
}

/** `[count, 1]`: the weights of the samples of a layer's `nth` use, which covers all rows or one step of their sequences. */
function sampleWeights(
  rowWeights: tf.Tensor,
  { input }: LayerUse,
  nth: number,
  count: number,
): tf.Tensor {
  const rows = rowWeights.size;
  const covered = Math.min(rows, input.shape[0]);
  const rowOf = (_: unknown, i: number): number =>
    (nth * covered + Math.floor((i * covered) / count)) % rows;
  return tf.gather(rowWeights, Array.from({ length: count }, rowOf)).reshape([count, 1]);
}
