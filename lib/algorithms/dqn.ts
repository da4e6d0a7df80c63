import { OptionError } from "../../core/errors.js";
import { allowedOnly } from "../../policies/distributions/categorical.js";
import { QNetwork, valuesAt } from "../../policies/off-policy/q-network.js";
import type { Weights } from "../../policies/parameters.js";
import type { PolicyInput } from "../../policies/policy.js";
import { tf } from "../../compiler/tf.js";
import type { StepSlots } from "../buffers/replay/sampler.js";
import type { SequenceSlots } from "../buffers/replay/sequence-sampler.js";
import { MAX_SEQUENCE_LENGTH } from "../buffers/sequences.js";
import type { Tensors } from "../../compiler/engine.js";
import { remainingFor, type ProgressRemaining } from "../../core/schedules.js";
import { modelOptions } from "../model/model-options.js";
import {
  boolean,
  choice,
  custom,
  group,
  integer,
  needs,
  number,
  optionSchema,
  withDefault,
} from "../../core/options/index.js";
import { RECURRENT, aboveZero, has, need } from "../model/option-needs.js";
import type { Given, Resolved } from "../../core/options/index.js";
import type { Step, Transitions } from "../data/replay/objective.js";
import { PLACE_FOR_LAYERS, WIDTHS } from "../networks/network-options.js";
import { offPolicyAlgorithm } from "../data/replay/off-policy-algorithm.js";
import { OffPolicyModel } from "../data/replay/off-policy-model.js";
import { offPolicyKwargs, offPolicyOptions } from "../data/replay/options.js";

const FRACTION = { minimum: 0, maximum: 1 };

const TWO_RATES = need(
  "an explorationInitialEps that differs from explorationFinalEps",
  ({ options }) =>
    options.explorationInitialEps !== options.explorationFinalEps ||
    options.explorationFraction === 0,
);

const TIME_TO_FALL = need(
  "explorationFraction above 0",
  ({ options }) =>
    options.explorationFraction !== 0 ||
    options.explorationInitialEps === options.explorationFinalEps,
);

const BUILT_IN_HEAD = need<{ policyKwargs: { dueling: boolean } }>(
  "a built-in policy, or a custom one that gives features",
  (model) => !model.options.policyKwargs.dueling || has(model, "duelingHead"),
);

const DQN_OPTIONS = optionSchema("DQN", {
  doubleQ: boolean({
    description:
      "Whether the network picks the next action, and the target network only values it.",
    default: true,
  }),
  targetUpdateInterval: integer({
    description: "Timesteps between updates of the target network.",
    default: 10_000,
    minimum: 1,
  }),
  explorationFraction: needs(
    number({
      description: "The share of training over which ε, the share of random actions, falls.",
      default: 0.1,
      ...FRACTION,
    }),
    TWO_RATES,
  ),
  explorationInitialEps: needs(
    number({ description: "The first ε.", default: 1, ...FRACTION }),
    TIME_TO_FALL,
  ),
  explorationFinalEps: number({
    description: "The last ε, and that of predict() when it samples.",
    default: 0.05,
    ...FRACTION,
  }),
  explorationDecay: needs(
    choice(["linear", "exponential"], {
      description: "Whether ε falls by equal amounts or by equal factors.",
      default: "linear",
    }),
    TWO_RATES,
    aboveZero("explorationFraction"),
  ),
  sequenceLength: needs(
    integer({
      description: "The steps of each sequence that a recurrent policy learns from.",
      default: 16,
      minimum: 1,
      maximum: MAX_SEQUENCE_LENGTH,
    }),
    RECURRENT,
  ),
  burnIn: needs(
    integer({
      description: "The steps before a sequence that only warm up the recurrent state.",
      default: 8,
      minimum: 0,
      maximum: MAX_SEQUENCE_LENGTH,
    }),
    RECURRENT,
  ),
  ...offPolicyOptions,
  learningRate: withDefault(offPolicyOptions.learningRate, 1e-4),
  batchSize: withDefault(offPolicyOptions.batchSize, 32),
  tau: withDefault(offPolicyOptions.tau, 1),
  trainFreq: withDefault(offPolicyOptions.trainFreq, 4),
  maxGradNorm: withDefault(offPolicyOptions.maxGradNorm, 10),
  policyKwargs: group("The network and its optimizer.", {
    netArch: needs(
      custom<readonly number[] | null>({
        description: "The widths of the hidden layers. By default [64, 64], or none after a CNN.",
        default: null,
        title: "a list of layer widths",
        anyOf: [WIDTHS],
      }),
      PLACE_FOR_LAYERS,
    ),
    dueling: needs(
      boolean({
        description: "Whether Q is the sum of a state's value and each action's advantage.",
        default: true,
      }),
      BUILT_IN_HEAD,
    ),
    ...offPolicyKwargs,
  }),
  ...modelOptions,
});

/** The options of `DQN`. docs/options.md gives their defaults. */
export type DqnOptions = Given<typeof DQN_OPTIONS>;
type Options = Resolved<typeof DQN_OPTIONS>;
type Sequences = Tensors<SequenceSlots>;
type Results = Record<string, tf.Tensor>;

/** Values `[rows, actions]` where the rows' returns end. */
interface NextValues {
  /** With it, the target is that of double Q-learning. */
  online?: tf.Tensor;
  target: tf.Tensor;
  masks?: tf.Tensor;
}

/**
 * Q-learning with a Huber loss (Mnih et al. 2015, doi:10.1038/nature14236), or double Q-learning
 * (van Hasselt et al. 2016, arXiv:1509.06461, eq. 4). `forward` gives the values of the rows themselves.
 */
function descend(
  step: Step<"q", Tensors<StepSlots>>,
  next: NextValues,
  forward: (weights: Weights) => tf.Tensor,
): Results {
  const { actions, rewards, discounts, weights } = step.batch;
  const best = allowedOnly(next.online ?? next.target, next.masks).argMax(1);
  const targets = rewards.add(discounts.mul(valuesAt(next.target, best)));
  return step.descend("q", (online) => {
    const errors = valuesAt(forward(online), actions).sub(targets).abs();
    const quadratic = errors.minimum(1);
    const huber = quadratic.mul(errors.sub(quadratic.mul(0.5)));
    return { loss: huber.mul(weights).mean(), errors };
  });
}

function transitionStep(policy: QNetwork, doubleQ: boolean, step: Step<"q", Transitions>): Results {
  const { input, nextInput } = step.batch;
  const next = {
    online: doubleQ ? policy.forward(step.weights("q"), nextInput).qValues : undefined,
    target: policy.forward(step.target("q"), nextInput).qValues,
    masks: nextInput.actionMasks,
  };
  return descend(step, next, (weights) => policy.forward(weights, input).qValues);
}

/** Next observations are later steps of the same sequences. The compiler runs equal passes once. */
function sequenceStep(policy: QNetwork, doubleQ: boolean, step: Step<"q", Sequences>): Results {
  const { burnIn, input, nextRows } = step.batch;
  const warmedUp = (weights: Weights): PolicyInput =>
    burnIn
      ? { ...input, memory: { ...input.memory!, state: policy.forward(weights, burnIn).state! } }
      : input;
  const [online, target] = [step.weights("q"), step.target("q")];
  const onlineInput = warmedUp(online);
  const atNext = (rows: tf.Tensor): tf.Tensor => tf.gather(rows, nextRows);
  const next = {
    online: doubleQ ? atNext(policy.forward(online, onlineInput).qValues) : undefined,
    target: atNext(policy.forward(target, warmedUp(target)).qValues),
    masks: input.actionMasks && atNext(input.actionMasks),
  };
  return descend(step, next, (weights) =>
    policy.forward(weights, onlineInput).qValues.slice(0, nextRows.size),
  );
}

function explorationRate(options: Options, progress: ProgressRemaining): number {
  const progressRemaining = remainingFor("explorationInitialEps", progress);
  const { explorationInitialEps: first, explorationFinalEps: last } = options;
  if (1 - progressRemaining >= options.explorationFraction) return last;
  const done = (1 - progressRemaining) / options.explorationFraction;
  if (options.explorationDecay === "linear") return first + done * (last - first);
  return first * (last / first) ** done;
}

export const dqn = offPolicyAlgorithm<Options, QNetwork>({
  optionSchema: DQN_OPTIONS,
  liveOptions: ["explorationFraction", "explorationInitialEps", "explorationFinalEps"],
  explorationRate,
  builtInSchedules: (options): Record<string, string> =>
    options.explorationFraction > 0 && options.explorationInitialEps !== options.explorationFinalEps
      ? { explorationInitialEps: "DQN's ε" }
      : {},
  // An ε that has fallen cannot take longer over it, except by falling again.
  restartsSchedule: (before, after) =>
    after.explorationFraction > before.explorationFraction ? "explorationInitialEps" : undefined,
  createPolicy: (name, spaces, options) => new QNetwork(name, spaces, options.policyKwargs),
  checkOptions({ explorationDecay, explorationInitialEps: first, explorationFinalEps: last }) {
    if (explorationDecay === "linear" || (first > 0 && last > 0)) return;
    throw new OptionError(
      `ε cannot go from ${first} to ${last} by equal factors. With an "exponential" ` +
        `explorationDecay, make explorationInitialEps and explorationFinalEps above 0.`,
    );
  },
  objective(policy, { doubleQ, targetUpdateInterval }) {
    const take = policy.stateSize > 0 ? sequenceStep : transitionStep;
    const run = (step: Step<"q", never>): Results => take(policy, doubleQ, step);
    return {
      phases: [{ trains: ["q"], follows: [], metrics: ["loss", "gradNorm"], run }],
      timed: { parts: ["q"], interval: targetUpdateInterval },
    };
  },
});

/** Deep Q-learning, for Discrete actions. Double Q and a dueling head are on by default. */
export class DQN extends OffPolicyModel<Options, DqnOptions> {
  static override readonly definition = dqn;

  constructor(...given: ConstructorParameters<typeof OffPolicyModel<Options, DqnOptions>>) {
    super(...given);
    (this.internals.parts.policy as QNetwork).samplingRate = () => this.options.explorationFinalEps;
  }
}
