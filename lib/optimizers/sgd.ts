import { withMomentum, withWeightDecay, type Optimizer } from "./optimizer.js";

export interface SgdOptions {
  momentum: number;
  nesterov: boolean;
  weightDecay: number;
}

/** Gradient descent with momentum, as PyTorch has it: the learning rate scales the velocity. */
export function sgd({ momentum, nesterov, weightDecay }: SgdOptions): Optimizer {
  return {
    name: "sgd",
    stateShapes: (size) => ({ velocity: [size] }),
    update(parameters, lossGradient, state, learningRate) {
      const gradient = withWeightDecay(lossGradient, parameters, weightDecay);
      const velocity = withMomentum(state.velocity, gradient, momentum);
      const direction = nesterov ? gradient.add(velocity.mul(momentum)) : velocity;
      return { parameters: parameters.sub(direction.mul(learningRate)), state: { velocity } };
    },
  };
}
