import { tf } from "../compiler/tf.js";

let collected: Map<string, tf.Tensor> | undefined;

/**
 * Gives a tensor a name under which `model.inspect` returns it, and passes it on. Its first axis
 * must be the batch. A name that is used again gets a number: `attention`, `attention.1`, ….
 */
export function nameActivation<T extends tf.Tensor>(name: string, tensor: T): T {
  if (!collected) return tensor;
  let unique = name;
  for (let count = 1; collected.has(unique); count++) unique = `${name}.${count}`;
  // Kept, since the caller may be inside a tf.tidy of its own.
  collected.set(unique, tf.keep(tensor.clone()));
  return tensor;
}

/** Calls `forward` and gathers what it names. Call it inside a program, which frees the tensors. */
export function collectActivations<Result>(forward: () => Result): {
  result: Result;
  activations: Record<string, tf.Tensor>;
} {
  const outer = collected;
  const kept = (collected = new Map<string, tf.Tensor>());
  try {
    const result = forward();
    const copies = [...kept].map(([name, tensor]) => [name, tensor.clone()] as const);
    return { result, activations: Object.fromEntries(copies) };
  } finally {
    collected = outer;
    tf.dispose([...kept.values()]);
  }
}
