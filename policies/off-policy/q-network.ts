import { noiseFrom, normalNoise } from "../../core/acting/noise.js";
import { OptionError, SpaceError, type Discrete } from "../../core/index.js";
import { architecture, type NetworkOptions } from "../architecture.js";
import { allowedOnly, categorical } from "../distributions/categorical.js";
import { kwargsOf, type ActingNetwork, type ActingOutput, type NetworkSetup } from "../networks.js";
import { oneHot } from "../ops.js";
import type { Weights } from "../parameters.js";
import type { PolicyInput, Sample } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import { NoisyLayers } from "./noisy-layers.js";

export interface QNetworkKwargs extends NetworkOptions {
  netArch: readonly number[] | null;
  dueling: boolean;
  noisy: boolean;
  noisyStdInit: number;
  nQuantiles?: number;
}

/** What a Q-network gives for a batch. */
export interface QOutput extends ActingOutput {
  /** `[batch, actions]`, whatever the masks. */
  readonly qValues: tf.Tensor;
  /** With `quantileKwargs`: `[batch, nQuantiles, actions]`, whose means are the values. */
  readonly quantiles?: tf.Tensor;
}

export interface QNetwork extends ActingNetwork<QOutput> {
  /** Noisy layers use their mean weights unless given normal draws, `[1 or batch, policy.noise.size]`. */
  apply(weights: Weights, input: PolicyInput, noise?: tf.Tensor): QOutput;
}

/** A value for each Discrete action, as in DQN. It acts greedily, and takes `qNetworkOptions`. */
export function qNetwork(
  setup: NetworkSetup,
  options: { readonly policyKwargs: QNetworkKwargs },
): QNetwork {
  const kwargs = kwargsOf(setup, options, "dueling", "qNetworkOptions");
  if (setup.actionSpace.type !== "Discrete") {
    throw new SpaceError(
      `${setup.algorithm} was given the action space ${setup.actionSpace.toString()} but needs a ` +
        `Discrete one. For continuous actions, use SAC or TD3; PPO2 takes any kind.`,
    );
  }
  const { n } = setup.actionSpace as Discrete;
  const { nQuantiles } = kwargs;
  const noisy = kwargs.noisy ? new NoisyLayers(kwargs.noisyStdInit) : undefined;
  const linear = noisy?.dense;
  const net = architecture(setup.policyName, setup.observationSpace, { ...kwargs, linear });
  if (net.givesHead && (nQuantiles || noisy)) {
    throw new OptionError(
      `The custom policy gives its own Q values, but ${setup.algorithm} must add ` +
        `${nQuantiles ? "a layer of quantiles" : "noisy layers"}. Return { actor: features }, ` +
        `pass the network as policyKwargs.extractor, or use DQN without noisy layers.`,
    );
  }
  const name = nQuantiles ? "quantile_net" : "q_net";
  const widths = kwargs.netArch ?? (net.kind === "cnn" ? [] : [64, 64]);
  const extractor = net.extractor(`${name}.`);
  const core = net.core(`${name}.lstm`, extractor.outputSize);
  const body = net.body(`${name}.${name}`, (core ?? extractor).outputSize, widths);
  const perAction = nQuantiles ?? 1;
  const actionHead = net.head(
    `${name}.${name}.${2 * widths.length}`,
    body.outputSize,
    perAction * n,
  );
  const valueHead =
    kwargs.dueling && !net.givesHead
      ? net.head(`${name}.value_net`, body.outputSize, perAction)
      : undefined;
  const byAction = (x: tf.Tensor, size: number): tf.Tensor =>
    nQuantiles ? x.reshape([-1, nQuantiles, size]) : x;

  const apply = (means: Weights, input: PolicyInput, noise?: tf.Tensor): QOutput => {
    const weights = noisy && noise ? noisy.withNoise(means, noise) : means;
    const extracted = extractor.apply(weights, input.observations);
    const recurred = core?.apply(weights, { features: extracted, memory: input.memory! });
    const features = body.apply(weights, recurred?.features ?? extracted);
    const scores = byAction(actionHead.apply(weights, features), n);
    // The dueling head (Wang et al. 2016, arXiv:1511.06581, eq. 9).
    const value = valueHead && byAction(valueHead.apply(weights, features), 1);
    const values = value ? scores.add(value.sub(scores.mean(-1, true))) : scores;
    const outputs = nQuantiles
      ? { qValues: values.mean(1), quantiles: values }
      : { qValues: values };
    return { ...outputs, features, state: recurred?.state };
  };
  const choose = ({ qValues, state }: QOutput, masks?: tf.Tensor, noise?: tf.Tensor): Sample => {
    const scores = noise && !noisy ? tf.where(noise.greater(0), noise, qValues) : qValues;
    const best = allowedOnly(scores, masks).argMax(1);
    return { actions: tf.cast(best, "float32").reshape([-1, 1]), state };
  };
  const bestValues = ({ qValues }: QOutput, { actionMasks }: PolicyInput): tf.Tensor =>
    allowedOnly(qValues, actionMasks).max(1);
  // A row that explores has a random score for each action, and any other has zeros.
  const epsilonNoise = noiseFrom({
    size: n,
    normal: [],
    get rate() {
      return setup.samplingRate();
    },
  });
  return {
    parameters: [extractor, core, body, actionHead, valueHead].flatMap((x) => x?.parameters ?? []),
    noise: noisy ? normalNoise(noisy.noiseSize) : epsilonNoise,
    stateSize: core?.stateSize ?? 0,
    apply,
    act: (weights, input, noise) => choose(apply(weights, input, noise), input.actionMasks, noise),
    collect(weights, input, noise) {
      const output = apply(weights, input, noise);
      return { ...choose(output, input.actionMasks, noise), values: bestValues(output, input) };
    },
    // The values as logits, so that the action which imitation favours is also the greedy one.
    choices(weights, input) {
      const { qValues, state } = apply(weights, input);
      return { distribution: categorical(qValues, [n], input.actionMasks), state };
    },
    describe(weights, input) {
      const output = apply(weights, input);
      const quantiles = output.quantiles?.transpose([0, 2, 1]);
      return {
        qValues: output.qValues,
        value: bestValues(output, input),
        ...(quantiles && { quantiles }),
      };
    },
  };
}

/** From each row of `[batch, actions]` or `[batch, quantiles, actions]`, what belongs to its choice. */
export function valuesAt(values: tf.Tensor, choices: tf.Tensor): tf.Tensor {
  const chosen = oneHot(choices, values.shape.at(-1)!);
  return values.mul(values.rank === 3 ? chosen.expandDims(1) : chosen).sum(-1);
}
