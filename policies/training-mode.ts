import { stopGradient } from "./ops.js";
import type { Weights } from "./parameters.js";
import { tf } from "../compiler/tf.js";

/** For each parameter in training, its next value if a layer has set one. */
let updates: Map<tf.Tensor, tf.Tensor | undefined> | undefined;

/**
 * Calls `forward` with the layers that own `weights` in training mode. All others, such as target
 * networks, stay in evaluation mode. `updated` holds what those layers want to remember, such as a
 * batch norm's averages. Call it inside a program, which frees the tensors.
 */
export function inTraining<Result>(
  weights: Weights,
  forward: () => Result,
): { result: Result; updated: Weights } {
  const outer = updates;
  const own = new Map<tf.Tensor, tf.Tensor | undefined>();
  for (const tensor of Object.values(weights)) own.set(tensor, undefined);
  updates = own;
  try {
    const result = forward();
    const changed = Object.entries(weights).filter(([, tensor]) => own.get(tensor));
    const copies = changed.map(([name, tensor]) => [name, own.get(tensor)!.clone()] as const);
    return { result, updated: Object.fromEntries(copies) };
  } finally {
    updates = outer;
    for (const tensor of own.values()) tensor?.dispose();
  }
}

export function isTraining(parameter: tf.Tensor): boolean {
  return updates?.has(parameter) ?? false;
}

/** Changes a parameter that is in training, after this step. Changes in one step build on each other. */
export function update(parameter: tf.Tensor, change: (value: tf.Tensor) => tf.Tensor): tf.Tensor {
  const before = updates!.get(parameter);
  const next = stopGradient(change(before ?? parameter));
  before?.dispose();
  // Kept, since the caller may be inside a tf.tidy of its own.
  updates!.set(parameter, tf.keep(next.clone()));
  return next;
}
