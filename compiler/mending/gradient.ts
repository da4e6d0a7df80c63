import type { tf } from "../tf.js";

/** For each input of a kernel, by name, a function that gives its gradient. */
type Backward = (
  dy: tf.Tensor,
  saved: tf.Tensor[],
  attrs: never,
) => Record<string, () => tf.Tensor>;

/** The gradient of a kernel, which needs the inputs named in `saved`. */
export function gradient(kernelName: string, saved: string[], backward: Backward): tf.GradConfig {
  return { kernelName, inputsToSave: saved, gradFunc: backward as tf.GradConfig["gradFunc"] };
}
