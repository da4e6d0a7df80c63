import {
  boolean,
  custom,
  group,
  integer,
  needs,
  number,
  schedule,
  withDefault,
} from "../../core/options/index.js";
import type { ActorCriticWidths } from "../../policies/off-policy/parts.js";
import { aboveZero, has, need } from "../model/option-needs.js";
import { optimizerOptions } from "../optimizers/optimizer-options.js";
import { PLACE_FOR_LAYERS, WIDTHS, networkOptions } from "./network-options.js";
import { GSDE, sdeNetworkOptions, sdeOptions } from "./sde-options.js";

const BUILT_IN_HEAD = need<{ policyKwargs: { dueling: boolean } }>(
  "a built-in policy, or a custom one that gives features",
  (model) => !model.options.policyKwargs.dueling || has(model, "duelingHead"),
);

const NOISY = need<{ policyKwargs: { noisy: boolean } }>(
  "policyKwargs.noisy: true",
  ({ options }) => options.policyKwargs.noisy,
);

const BATCH_NORM = need<{ policyKwargs: { batchNorm: boolean } }>(
  "policyKwargs.batchNorm: true",
  ({ options }) => options.policyKwargs.batchNorm,
);

/** SAC's entropy weight learns at `learningRate` whatever the other rates are. */
const PART_WITHOUT_RATE = need(
  "actorLearningRate or criticLearningRate left out, which replace it",
  ({ options }) =>
    options.actorLearningRate === null ||
    options.criticLearningRate === null ||
    typeof options.entCoef === "string",
);

const offPolicyKwargs = {
  ...networkOptions,
  activation: withDefault(networkOptions.activation, "relu"),
  ...optimizerOptions,
};

const actorCriticKwargs = {
  netArch: needs(
    custom<ActorCriticWidths>({
      description:
        "The widths of the hidden layers. By default [256, 256], but [400, 300] for TD3 and DDPG without a CNN, and [1024, 1024] for CrossQ's critics.",
      default: null,
      title: "a list of layer widths, or { pi, qf } with one for the actor and one for the critics",
      anyOf: [
        WIDTHS,
        { type: "object", properties: { pi: WIDTHS, qf: WIDTHS }, additionalProperties: false },
      ],
    }),
    PLACE_FOR_LAYERS,
  ),
  nCritics: integer({
    description: "The critics, of whose estimates a target takes the lowest.",
    default: 2,
    minimum: 1,
    maximum: 32,
  }),
  ...offPolicyKwargs,
};

/** With this among `policyKwargs`, a `qNetwork` and the `critics` of continuous actions give quantiles. */
export const quantileKwargs = {
  nQuantiles: integer({
    description: "The quantiles that stand for the distribution of a return.",
    default: 25,
    minimum: 1,
    maximum: 1000,
  }),
};

/** With these among `policyKwargs`, a `softActor` and `critics` normalise each dense layer's input. */
export const batchRenormKwargs = {
  batchNorm: boolean({
    description: "Whether batch renormalisation goes before each dense layer.",
    default: true,
  }),
  batchNormMomentum: needs(
    number({
      description: "How far the running statistics move towards each batch's.",
      default: 0.01,
      exclusiveMinimum: 0,
      maximum: 1,
    }),
    BATCH_NORM,
  ),
  batchNormEps: needs(
    number({ description: "Added to each variance.", default: 0.001, minimum: 1e-30 }),
    BATCH_NORM,
  ),
  renormWarmupSteps: needs(
    integer({
      description:
        "A network's gradient steps before batches are corrected towards the running statistics.",
      default: 100_000,
      minimum: 0,
      // The count is a float32.
      maximum: 10_000_000,
    }),
    BATCH_NORM,
  ),
};

/** The options of `qNetwork`. */
export const qNetworkOptions = {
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
    noisy: boolean({
      description:
        "Whether the layers of netArch and the head explore by learned noise, in place of ε.",
      default: false,
    }),
    noisyStdInit: needs(
      number({
        description:
          "The first standard deviation of that noise, times the root of a layer's inputs.",
        default: 0.5,
        exclusiveMinimum: 0,
        maximum: 100,
      }),
      NOISY,
    ),
    ...offPolicyKwargs,
  }),
};

/** The options of `deterministicActor` and `critics`. */
export const criticOptions = {
  learningRate: needs(
    schedule({ description: "The optimizer's step size.", default: 3e-4 }),
    PART_WITHOUT_RATE,
  ),
  actorLearningRate: schedule({
    description: "Replaces learningRate for the actor.",
    default: null,
  }),
  criticLearningRate: schedule({
    description: "Replaces learningRate for the critics.",
    default: null,
  }),
  criticWarmup: integer({
    description:
      "After pretrain or learnOffline: the gradient steps for which the actor stands still. It then gains pace over as many again.",
    default: 5000,
    minimum: 0,
  }),
  anchorRadius: number({
    description:
      "After pretrain or learnOffline: how far actions may stray from a trailing copy of the actor, in half ranges. Of the probability of choices, three times this may move.",
    default: 0.05,
    minimum: 1e-6,
    maximum: 1e6,
  }),
  policyKwargs: group("The networks and their optimizer.", actorCriticKwargs),
};

/** The options of `softActor` and `critics`. */
export const softActorOptions = {
  ...criticOptions,
  ...sdeOptions,
  useSdeAtWarmup: needs(
    boolean({
      description: "Whether gSDE, and not uniform actions, explores until learningStarts.",
      default: false,
    }),
    GSDE,
    aboveZero("learningStarts"),
  ),
  policyKwargs: group("The networks and their optimizer.", {
    logStdInit: needs(
      number({
        description: "The first log standard deviation of gSDE's noise.",
        default: -3,
        minimum: -20,
        maximum: 20,
      }),
      GSDE,
    ),
    ...sdeNetworkOptions,
    clipMean: needs(
      number({
        description: "The largest size of a mean before tanh. 0 sets no limit.",
        default: 2,
        minimum: 0,
      }),
      GSDE,
    ),
    ...actorCriticKwargs,
  }),
};
