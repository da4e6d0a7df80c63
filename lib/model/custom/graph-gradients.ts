import { Random, type Space } from "../../../core/index.js";
import type { CustomModule, OutputName } from "../../../policies/custom/custom-network.js";
import { tf } from "../../../compiler/tf.js";
import { inTraining } from "../../../policies/training-mode.js";
import { withGradients } from "../../../compiler/gradients.js";
import { differs, trialInputs } from "./compare-networks.js";
import type { CustomPart } from "./custom-part.js";
import { storedNetwork } from "./stored-network.js";

/**
 * Whether a network's graph has the gradients of its code, by a trial on random weights. A graph
 * has no dropout, no batch statistics and no gradients that the code defines itself.
 */
export function trainsAsItsGraph(
  { module, graph, isWholePolicy }: CustomPart,
  space: Space,
): boolean {
  const { parameters } = module.instance("");
  const trainable = parameters.filter((spec) => spec.trainable !== false).map(({ name }) => name);
  const stored = storedNetwork(graph!, space, isWholePolicy);
  const random = new Random(0);
  const noise = (shape: number[]): tf.Tensor => tf.rand(shape, () => random.uniform() - 0.5);

  return tf.tidy(() => {
    const { weights: initial, leaves } = trialInputs(module, space);
    // Weights that start at zero would hide what is behind them.
    const shaken = trainable.map((name) => initial[name].add(noise(initial[name].shape).mul(0.02)));
    const weights = {
      ...initial,
      ...Object.fromEntries(trainable.map((name, i) => [name, shaken[i]])),
    };
    const pulls = Object.entries(module.sizes).map(
      ([name, size]) => [name as OutputName, noise([leaves[0].shape[0], size])] as const,
    );
    const trial = ({ instance }: CustomModule): tf.Tensor[] | undefined => {
      const { result, gradients } = withGradients(shaken, () => {
        const { result, updated } = inTraining(weights, () => instance("").apply(weights, leaves));
        const loss = tf.addN(pulls.map(([name, pull]) => result[name]!.mul(pull).sum()));
        return { loss, hasTrainingMode: Object.keys(updated).length > 0 };
      });
      return result.hasTrainingMode ? undefined : gradients;
    };
    const expected = trial(module);
    return !!expected && trial(stored)!.every((gradient, i) => !differs(expected[i], gradient));
  });
}
