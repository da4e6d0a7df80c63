import { tf } from "../../compiler/tf.js";
import { movingAverage, withWeightDecay, type Optimizer } from "./optimizer.js";

export interface AdamOptions {
  betas: readonly number[];
  eps: number;
  weightDecay: number;
  /** AdamW (Loshchilov and Hutter 2019, arXiv:1711.05101): the decay bypasses the moments. */
  decouplesDecay?: boolean;
  /** AMSGrad (Reddi et al. 2018, arXiv:1904.09237): steps use the highest second moment so far. */
  keepsPeak?: boolean;
}

/** Adam (Kingma and Ba 2014, arXiv:1412.6980, algorithm 1). */
export function adam(options: AdamOptions): Optimizer {
  const {
    betas: [beta1, beta2],
    eps,
    weightDecay,
    decouplesDecay,
    keepsPeak,
  } = options;
  return {
    name: keepsPeak ? "amsgrad" : "adam",
    stateShapes: (size) => ({
      mean: [size],
      square: [size],
      meanMass: [],
      squareMass: [],
      ...(keepsPeak && { peak: [size] }),
    }),
    update(parameters, lossGradient, state, learningRate) {
      const gradient = withWeightDecay(lossGradient, parameters, decouplesDecay ? 0 : weightDecay);
      const mean = movingAverage(state.mean, gradient, beta1);
      const square = movingAverage(state.square, gradient.square(), beta2);
      // The bias corrections 1 − βᵗ, as recurrences, so that no step count is needed.
      const meanMass = state.meanMass.mul(beta1).add(1 - beta1);
      const squareMass = state.squareMass.mul(beta2).add(1 - beta2);
      const peak = keepsPeak ? state.peak.maximum(square) : square;
      const decayed = decouplesDecay
        ? parameters.mul(tf.sub(1, learningRate.mul(weightDecay)))
        : parameters;
      const direction = mean.div(peak.sqrt().mul(squareMass.rsqrt()).add(eps));
      return {
        parameters: decayed.sub(direction.mul(learningRate.div(meanMass))),
        state: { mean, square, meanMass, squareMass, ...(keepsPeak && { peak }) },
      };
    },
  };
}
