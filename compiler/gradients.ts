import { EngineError, messageOf } from "../core/errors.js";
import { tf } from "./tf.js";
import { withMendedTf, withoutCustomGradients } from "./mending/mend.js";

/**
 * Calls `forward` and differentiates the scalar `loss` in its result with respect to `inputs`.
 * An input that the loss does not use gets zeros. Call it inside a program, which frees the tensors.
 */
export function withGradients<Result extends { loss: tf.Tensor }>(
  inputs: readonly tf.Tensor[],
  forward: () => Result,
): { result: Result; gradients: tf.Tensor[]; isUsed: boolean[] } {
  if (inputs.length === 0) return { result: forward(), gradients: [], isUsed: [] };
  let result!: Result;
  const kept: tf.Tensor[] = [];
  const loss = (): tf.Tensor => {
    result = forward();
    // TF.js frees all but the loss when the forward pass ends.
    for (const tensor of tf.tensor_util.getTensorsInContainer(result)) {
      if (!tensor.kept) kept.push(tf.keep(tensor));
    }
    return result.loss;
  };
  try {
    const { grads } = withMendedTf(() => tf.engine().gradients(loss, [...inputs], undefined, true));
    const gradients = grads.map((gradient, i) => gradient ?? tf.zerosLike(inputs[i]));
    return { result, gradients, isUsed: grads.map(Boolean) };
  } catch (error) {
    throw explainMissingGradient(error);
  } finally {
    // Hand the kept tensors to the enclosing scope.
    for (const tensor of kept) {
      tensor.kept = false;
      tf.engine().state.activeScope?.track.push(tensor);
    }
  }
}

/**
 * The Hessian of the scalar that `forward` gives, times `vectors`, which have the shapes of `inputs`
 * (Pearlmutter 1994). For a policy's KL divergence from a fixed copy of itself, that is the
 * Fisher-vector product. Call it inside a program, which frees the tensors.
 */
export function hessianVectorProduct(
  inputs: readonly tf.Tensor[],
  vectors: readonly tf.Tensor[],
  forward: () => tf.Tensor,
): tf.Tensor[] {
  const shapes = [inputs, vectors].map((list) => JSON.stringify(list.map(({ shape }) => shape)));
  if (shapes[0] !== shapes[1]) {
    throw new EngineError(
      `hessianVectorProduct was given vectors of the shapes ${shapes[1]}, but needs those of its ` +
        `inputs, ${shapes[0]}.`,
    );
  }
  // Copies, so that the vectors count as constants even if they are among the inputs.
  const directions = vectors.map((vector) => vector.clone());
  return withGradients(inputs, () => {
    const { gradients } = withGradients(inputs, () => ({ loss: withoutCustomGradients(forward) }));
    const slopes = gradients.map((gradient, i) => gradient.mul(directions[i]).sum());
    return { loss: slopes.reduce((sum, slope) => sum.add(slope), tf.scalar(0)) };
  }).gradients;
}

function explainMissingGradient(error: unknown): unknown {
  const kernel = /gradient function not found for (\w+)/.exec(messageOf(error))?.[1];
  if (!kernel) return error;
  return new EngineError(
    `The TF.js operation ${kernel} has no gradient, so the parameters before it cannot be trained. ` +
      `Write it with other operations, or put stopGradient around its result.`,
  );
}
