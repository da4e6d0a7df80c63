import { option, stopGradient } from "../toolkit.js";
import type { Step, tf } from "../toolkit.js";

export const offlineOptions = {
  offlineAlpha: option.number({
    description:
      "In learnOffline, the weight of the critics' values against the logged actions. 0 only clones.",
    default: 2.5,
    minimum: 0,
    maximum: 1e6,
  }),
};

export type OfflineStep = Pick<Step<{ offlineAlpha: number }>, "coefs" | "mean">;

/**
 * An actor's loss on logged data, as in TD3+BC (Fujimoto and Gu 2021, arXiv:2106.06860, eq. 5):
 *   α / max(mean |Q|, 1) · own + cloning
 * `own` is its usual loss, `values` its actions' Q, and `cloning` how far they are from the logged ones.
 */
export function offlineLoss(
  { coefs, mean }: OfflineStep,
  { own, values, cloning }: Record<"own" | "values" | "cloning", tf.Tensor>,
): tf.Tensor {
  // The paper has no floor. Values near 0, as of new critics, would drive tanh to where it sticks.
  const weight = coefs.offlineAlpha.div(stopGradient(mean(values.abs())).maximum(1));
  return own.mul(weight).add(mean(cloning));
}
