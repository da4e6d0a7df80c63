import { tf } from "../../compiler/tf.js";
import { movingAverage, withMomentum, withWeightDecay, type Optimizer } from "./optimizer.js";

export interface RmspropOptions {
  alpha: number;
  eps: number;
  weightDecay: number;
  momentum?: number;
  /** Starts the average at 1 and adds `eps` under the root, as TensorFlow 1 and so SB2 did. */
  likeTensorFlow?: boolean;
}

/** RMSprop. As in PyTorch, the average starts at 0 and `eps` is added after the root. */
export function rmsprop(options: RmspropOptions): Optimizer {
  const { alpha, eps, weightDecay, momentum = 0, likeTensorFlow } = options;
  const hasMomentum = momentum > 0;
  return {
    name: `${likeTensorFlow ? "rmspropTf" : "rmsprop"}${hasMomentum ? " with momentum" : ""}`,
    stateShapes: (size) => ({
      square: [size],
      ...(likeTensorFlow && { hasStarted: [] }),
      ...(hasMomentum && { velocity: [size] }),
    }),
    update(parameters, lossGradient, state, learningRate) {
      const gradient = withWeightDecay(lossGradient, parameters, weightDecay);
      const before = likeTensorFlow ? state.square.add(tf.sub(1, state.hasStarted)) : state.square;
      const square = movingAverage(before, gradient.square(), alpha);
      const scaled = gradient.div(likeTensorFlow ? square.add(eps).sqrt() : square.sqrt().add(eps));
      const direction = hasMomentum ? withMomentum(state.velocity, scaled, momentum) : scaled;
      return {
        parameters: parameters.sub(direction.mul(learningRate)),
        state: {
          square,
          ...(likeTensorFlow && { hasStarted: tf.scalar(1) }),
          ...(hasMomentum && { velocity: direction }),
        },
      };
    },
  };
}
