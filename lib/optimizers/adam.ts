import { movingAverage, withWeightDecay } from "./optimizer.js";
import type { Optimizer } from "./optimizer.js";

export interface AdamOptions {
  betas: readonly number[];
  eps: number;
  weightDecay: number;
}

/** Adam (Kingma and Ba 2014, arXiv:1412.6980, algorithm 1). */
export function adam({ betas: [beta1, beta2], eps, weightDecay }: AdamOptions): Optimizer {
  return {
    name: "adam",
    stateShapes: (size) => ({ mean: [size], square: [size], meanMass: [], squareMass: [] }),
    update(parameters, lossGradient, state, learningRate) {
      const gradient = withWeightDecay(lossGradient, parameters, weightDecay);
      const mean = movingAverage(state.mean, gradient, beta1);
      const square = movingAverage(state.square, gradient.square(), beta2);
      // The bias corrections 1 − βᵗ, as recurrences, so that no step count is needed.
      const meanMass = state.meanMass.mul(beta1).add(1 - beta1);
      const squareMass = state.squareMass.mul(beta2).add(1 - beta2);
      const direction = mean.div(square.sqrt().mul(squareMass.rsqrt()).add(eps));
      return {
        parameters: parameters.sub(direction.mul(learningRate.div(meanMass))),
        state: { mean, square, meanMass, squareMass },
      };
    },
  };
}
