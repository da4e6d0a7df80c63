import { constant } from "../initializers.js";
import { clamp, stopGradient } from "../ops.js";
import type { Layer } from "../parameters.js";
import { isTraining, update } from "../training-mode.js";
import { tf } from "../../compiler/tf.js";

export interface BatchRenormKwargs {
  batchNorm: boolean;
  batchNormMomentum: number;
  batchNormEps: number;
  renormWarmupSteps: number;
}

/** The limits on how far a batch's statistics are corrected towards the running ones. */
const [MAX_RATIO, MAX_SHIFT] = [3, 5];

/** The square root has no finite slope at 0, which is the variance of a dead unit. */
const TINY_VARIANCE = 1e-20;

/**
 * Batch renormalisation (Ioffe 2017, arXiv:1702.03275), in sb3-contrib's form and with its names. A
 * gradient step uses the batch's own statistics, corrected once the warm-up is over, and updates the
 * running ones, which everything else uses.
 */
export function batchRenorm(name: string, size: number, kwargs: BatchRenormKwargs): Layer {
  const { batchNormMomentum: momentum, batchNormEps: eps, renormWarmupSteps } = kwargs;
  const parameters = [
    { name: `${name}.scale`, shape: [size], initialize: constant(1) },
    { name: `${name}.bias`, shape: [size], initialize: constant(0) },
    { name: `${name}.ra_mean`, shape: [size], initialize: constant(0), trainable: false },
    { name: `${name}.ra_var`, shape: [size], initialize: constant(1), trainable: false },
    { name: `${name}.steps`, shape: [], initialize: constant(0), trainable: false },
  ];
  return {
    outputSize: size,
    parameters,
    apply(weights, x) {
      const [scale, bias, runningMean, runningVariance, steps] = parameters.map(
        ({ name }) => weights[name],
      );
      const runningGain = runningVariance.add(eps).rsqrt();
      const rows = x.shape[0];
      // A single row has no spread.
      if (!isTraining(steps) || rows === 1) {
        return x.sub(runningMean).mul(runningGain.mul(scale)).add(bias);
      }

      const mean = x.mean(0);
      const centered = x.sub(mean);
      const variance = centered
        .square()
        .sum(0)
        .div(rows - 1);
      const correction = (value: tf.Tensor, none: number): tf.Tensor =>
        stopGradient(tf.where(steps.greater(renormWarmupSteps), value, tf.fill([size], none)));
      const ratio = correction(
        clamp(variance.add(eps).sqrt().mul(runningGain), 1 / MAX_RATIO, MAX_RATIO),
        1,
      );
      const shift = correction(
        clamp(mean.sub(runningMean).mul(runningGain), -MAX_SHIFT, MAX_SHIFT),
        0,
      );
      update(runningMean, (old) => old.add(mean.sub(old).mul(momentum)));
      update(runningVariance, (old) => old.add(variance.sub(old).mul(momentum)));
      update(steps, (old) => old.add(1));

      const corrected = variance.div(ratio.square());
      const gain = corrected.add(eps).rsqrt().mul(scale);
      const offset = shift.mul(corrected.maximum(TINY_VARIANCE).sqrt());
      return centered.mul(gain).add(offset.mul(gain).add(bias));
    },
  };
}

/** What goes before each dense layer, for the options that have a norm there. */
export function renormOf(
  kwargs: Partial<BatchRenormKwargs>,
): ((name: string, size: number) => Layer) | undefined {
  if (!kwargs.batchNorm) return undefined;
  return (name, size) => batchRenorm(name, size, kwargs as BatchRenormKwargs);
}
