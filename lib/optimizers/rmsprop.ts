import { movingAverage, withWeightDecay } from "./optimizer.js";
import type { Optimizer } from "./optimizer.js";

export interface RmspropOptions {
  alpha: number;
  eps: number;
  weightDecay: number;
}

/** RMSprop as PyTorch has it: the average starts at 0, and `eps` is added after the root. */
export function rmsprop({ alpha, eps, weightDecay }: RmspropOptions): Optimizer {
  return {
    name: "rmsprop",
    stateShapes: (size) => ({ square: [size] }),
    update(parameters, lossGradient, state, learningRate) {
      const gradient = withWeightDecay(lossGradient, parameters, weightDecay);
      const square = movingAverage(state.square, gradient.square(), alpha);
      const direction = gradient.div(square.sqrt().add(eps));
      return { parameters: parameters.sub(direction.mul(learningRate)), state: { square } };
    },
  };
}
