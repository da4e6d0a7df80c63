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
        "The widths of the hidden layers. By default [256, 256], and for TD3 and DDPG without a CNN [400, 300].",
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
