// What DQN and QRDQN have in common: their options, and how a target picks the next action.
import {
  allowedOnly,
  epsilonOptions,
  option,
  qNetwork,
  qNetworkOptions,
  replayOptions,
  replaySequenceOptions,
  tf,
} from "../toolkit.js";
import type { BoundNetwork, PolicyInput, QOutput, ReplayBatch, Step } from "../toolkit.js";

export const qLearningOptions = {
  doubleQ: option.boolean({
    description:
      "Whether the network picks the next action, and the target network only values it.",
    default: true,
  }),
  targetUpdateInterval: option.integer({
    description: "Timesteps between updates of the target network.",
    default: 10_000,
    minimum: 1,
  }),
  ...epsilonOptions,
  ...replaySequenceOptions,
  ...replayOptions,
  learningRate: option.withDefault(replayOptions.learningRate, 1e-4),
  batchSize: option.withDefault(replayOptions.batchSize, 32),
  tau: option.withDefault(replayOptions.tau, 1),
  trainFreq: option.withDefault(replayOptions.trainFreq, 4),
  ...qNetworkOptions,
};

type QNetwork = ReturnType<typeof qNetwork>;
type QStep = Step<
  { doubleQ: boolean; policyKwargs: { noisy: boolean } },
  { q: QNetwork },
  ReplayBatch
>;

/** The network with one draw of noise for the whole batch, if its layers are noisy. */
export function sampled(step: QStep, q: BoundNetwork<QNetwork>): (input: PolicyInput) => QOutput {
  const { noisy } = step.options.policyKwargs;
  const noise = noisy ? step.normal([1, step.policy.noise.size]) : undefined;
  return (input) => q(input, noise);
}

/**
 * What the target network gives for the next observations, and the best action there. In double
 * Q-learning the network itself picks that (van Hasselt et al. 2016, arXiv:1509.06461, eq. 4).
 */
export function lookAhead(step: QStep): { next: QOutput; best: tf.Tensor } {
  const { batch, options, networks, targets } = step;
  const next = batch.next(sampled(step, targets.q));
  const { qValues } = options.doubleQ ? batch.next(sampled(step, networks.q)) : next;
  return { next, best: allowedOnly(qValues, batch.nextInput.actionMasks).argMax(1) };
}
