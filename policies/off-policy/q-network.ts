import { noiseFrom } from "../../core/acting/noise.js";
import { SpaceError } from "../../core/errors.js";
import type { Discrete } from "../../core/spaces/index.js";
import { architecture } from "../architecture.js";
import type { NetworkOptions } from "../architecture.js";
import { allowedOnly, categorical } from "../distributions/categorical.js";
import { dense } from "../layers.js";
import { kwargsOf } from "../networks.js";
import type { ActingNetwork, ActingOutput, NetworkSetup } from "../networks.js";
import { oneHot } from "../ops.js";
import type { Weights } from "../parameters.js";
import type { PolicyInput, Sample } from "../policy.js";
import { tf } from "../../compiler/tf.js";

export interface QNetworkKwargs extends NetworkOptions {
  netArch: readonly number[] | null;
  dueling: boolean;
}

export interface QOutput extends ActingOutput {
  /** `[batch, actions]`, whatever the masks. */
  readonly qValues: tf.Tensor;
}

/** A value for each Discrete action, as in DQN. It acts greedily, and takes `qNetworkOptions`. */
export function qNetwork(
  setup: NetworkSetup,
  options: { readonly policyKwargs: QNetworkKwargs },
): ActingNetwork<QOutput> {
  const kwargs = kwargsOf(setup, options, "dueling", "qNetworkOptions");
  if (setup.actionSpace.type !== "Discrete") {
    throw new SpaceError(
      `${setup.algorithm} was given the action space ${setup.actionSpace.toString()} but needs a ` +
        `Discrete one. For continuous actions, use SAC or TD3; PPO2 takes any kind.`,
    );
  }
  const { n } = setup.actionSpace as Discrete;
  const net = architecture(setup.policyName, setup.observationSpace, kwargs);
  const widths = kwargs.netArch ?? (net.kind === "cnn" ? [] : [64, 64]);
  const extractor = net.extractor("q_net.");
  const core = net.core("q_net.lstm", extractor.outputSize);
  const body = net.body("q_net.q_net", (core ?? extractor).outputSize, widths);
  const actionHead = net.head(`q_net.q_net.${2 * widths.length}`, body.outputSize, n);
  const valueHead =
    kwargs.dueling && !net.givesHead ? dense("q_net.value_net", body.outputSize, 1) : undefined;

  const apply = (weights: Weights, input: PolicyInput): QOutput => {
    const extracted = extractor.apply(weights, input.observations);
    const recurred = core?.apply(weights, { features: extracted, memory: input.memory! });
    const features = body.apply(weights, recurred?.features ?? extracted);
    const scores = actionHead.apply(weights, features);
    // The dueling head (Wang et al. 2016, arXiv:1511.06581, eq. 9).
    const value = valueHead?.apply(weights, features);
    const qValues = value ? scores.add(value.sub(scores.mean(1, true))) : scores;
    return { qValues, features, state: recurred?.state };
  };
  const choose = ({ qValues, state }: QOutput, masks?: tf.Tensor, noise?: tf.Tensor): Sample => {
    const scores = noise ? tf.where(noise.greater(0), noise, qValues) : qValues;
    const best = allowedOnly(scores, masks).argMax(1);
    return { actions: tf.cast(best, "float32").reshape([-1, 1]), state };
  };
  const bestValues = ({ qValues }: QOutput, { actionMasks }: PolicyInput): tf.Tensor =>
    allowedOnly(qValues, actionMasks).max(1);
  return {
    parameters: [extractor, core, body, actionHead, valueHead].flatMap((x) => x?.parameters ?? []),
    // A row that explores has a random score for each action, and any other has zeros.
    noise: noiseFrom({
      size: n,
      normal: [],
      get rate() {
        return setup.samplingRate();
      },
    }),
    stateSize: core?.stateSize ?? 0,
    apply,
    act: (weights, input, noise) => choose(apply(weights, input), input.actionMasks, noise),
    collect(weights, input, noise) {
      const output = apply(weights, input);
      return { ...choose(output, input.actionMasks, noise), values: bestValues(output, input) };
    },
    // The values as logits, so that the action which imitation favours is also the greedy one.
    choices(weights, input) {
      const { qValues, state } = apply(weights, input);
      return { distribution: categorical(qValues, [n], input.actionMasks), state };
    },
    describe(weights, input) {
      const output = apply(weights, input);
      return { qValues: output.qValues, value: bestValues(output, input) };
    },
  };
}

/** From each row of `[batch, actions]`, the value of its choice. */
export function valuesAt(values: tf.Tensor, choices: tf.Tensor): tf.Tensor {
  return values.mul(oneHot(choices, values.shape[1]!)).sum(1);
}
