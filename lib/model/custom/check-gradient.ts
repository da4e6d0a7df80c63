import { OptionError, SteadyError, messageOf, type Space } from "../../../core/index.js";
import type { CustomModule } from "../../../policies/custom/custom-network.js";
import { inTraining } from "../../../policies/training-mode.js";
import { tf } from "../../../compiler/tf.js";
import { withGradients } from "../../../compiler/gradients.js";
import { recordCalls, type Captured } from "../../../compiler/portable/record-calls.js";
import { observationInputs } from "../policy-graph.js";
import { TRIAL_ROWS, runOnZeros } from "./coded-network.js";

/** Tries a network's backward pass, so that one which cannot train is refused before `learn`. */
export function checkGradient(module: CustomModule, space: Space, isEager: boolean): void {
  const network = module.instance("");
  const { parameters } = network;
  const trainable = parameters.filter((spec) => spec.trainable !== false);
  const ruled = trainable.find((spec) => spec.hasIgnoredRule);
  if (ruled) {
    throw new OptionError(
      `The layer of "${ruled.name}" has a regularizer or a constraint, which training would not apply. ` +
        `Build it without one, or set its trainable to false. To keep weights small, use ` +
        `policyKwargs.optimizerKwargs.weightDecay.`,
    );
  }
  const differentiate: Captured = (sources) => {
    const leaves = observationInputs(sources, space);
    const weights = Object.fromEntries(
      parameters.map(({ name, shape }) => [name, sources.parameter(name, shape)]),
    );
    withGradients(
      trainable.map(({ name }) => weights[name]),
      () => {
        const { result } = inTraining(weights, () => network.apply(weights, leaves));
        return { loss: tf.addN(Object.values(result).map((output) => output.sum())) };
      },
    );
    return {};
  };
  try {
    if (isEager) runOnZeros(differentiate);
    else recordCalls(differentiate, TRIAL_ROWS);
  } catch (cause) {
    if (cause instanceof SteadyError) throw cause;
    throw new OptionError(
      `The custom network cannot be trained, because its gradient fails. Check any tf.customGrad ` +
        `in it, or put stopGradient around that part. TF.js said: ${messageOf(cause)}`,
      { cause },
    );
  }
}
