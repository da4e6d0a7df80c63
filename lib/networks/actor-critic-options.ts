import { ActorCritic } from "../../policies/actor-critic.js";
import type { ActorCriticOptions } from "../../policies/actor-critic.js";
import type { PolicyName } from "../../policies/architecture.js";
import type { Spaces } from "../../policies/policy.js";
import { MAX_SEQUENCE_LENGTH } from "../buffers/sequences.js";
import { modelOptions } from "../model/model-options.js";
import { optimizerOptions } from "../optimizers/optimizer-options.js";
import {
  boolean,
  custom,
  group,
  integer,
  needs,
  number,
  schedule,
} from "../../core/options/index.js";
import { RECURRENT, has, need } from "../model/option-needs.js";
import { PLACE_FOR_LAYERS, TRAINED_EXTRACTOR, WIDTHS, networkOptions } from "./network-options.js";
import { GSDE, sdeNetworkOptions } from "./sde-options.js";

const policyKwargs = group("The network and its optimizer.", {
  netArch: needs(
    custom<ActorCriticOptions["netArch"]>({
      description:
        "The widths of the hidden layers. Actor and critic each have their own: by default [64, 64], or none after a CNN.",
      default: null,
      title: "a list of layer widths, or { pi, vf } with one for the actor and one for the critic",
      anyOf: [
        WIDTHS,
        { type: "object", properties: { pi: WIDTHS, vf: WIDTHS }, additionalProperties: false },
      ],
    }),
    PLACE_FOR_LAYERS,
  ),
  ...networkOptions,
  shareFeaturesExtractor: needs(
    boolean({
      description: "Whether actor and critic use one extractor, rather than one each.",
      default: true,
    }),
    TRAINED_EXTRACTOR,
  ),
  sharedLstm: needs(
    boolean({
      description: "Whether the critic reads the actor's recurrent core.",
      default: false,
    }),
    RECURRENT,
  ),
  enableCriticLstm: needs(
    boolean({
      description: "Whether the critic trains a recurrent core: its own, or the shared one.",
      default: true,
    }),
    RECURRENT,
  ),
  orthoInit: needs(
    boolean({ description: "Whether weights start orthogonal.", default: true }),
    need("built-in layers", (model) => has(model, "head", "hidden", "cnn")),
  ),
  logStdInit: needs(
    number({
      description: "The first log standard deviation of continuous actions.",
      default: 0,
      minimum: -20,
      maximum: 20,
    }),
    need("continuous (Box) actions", (model) => has(model, "logStd")),
  ),
  ...sdeNetworkOptions,
  squashOutput: needs(
    boolean({
      description: "Whether tanh keeps actions within their bounds, rather than clipping.",
      default: false,
    }),
    GSDE,
  ),
  ...optimizerOptions,
});

/** The options that actor-critic algorithms share, with PPO2's defaults. */
export const onPolicyOptions = {
  learningRate: schedule({ description: "The optimizer's step size.", default: 3e-4 }),
  nSteps: integer({
    description: "Steps that each env takes between updates.",
    default: 2048,
    minimum: 1,
  }),
  gamma: number({ description: "The discount factor.", default: 0.99, minimum: 0, maximum: 1 }),
  gaeLambda: number({
    description: "Trades the bias of advantages (0) against their variance (1).",
    default: 0.95,
    minimum: 0,
    maximum: 1,
  }),
  normalizeAdvantage: boolean({
    description: "Whether the advantages of each minibatch are standardised.",
    default: true,
  }),
  entCoef: schedule({ description: "The weight of the entropy bonus.", default: 0 }),
  vfCoef: number({ description: "The weight of the value loss.", default: 0.5, minimum: 0 }),
  maxGradNorm: number({
    description: "A longer gradient is scaled down to this norm.",
    default: 0.5,
    exclusiveMinimum: 0,
  }),
  policyKwargs,
  ...modelOptions,
};

/** For algorithms that cut a rollout into sequences for a recurrent policy. */
export const sequenceOptions = {
  sequenceLength: needs(
    integer({
      description:
        "The most steps that a recurrent policy's gradient flows back. By default a minibatch's rows, up to 128.",
      default: null,
      minimum: 1,
      maximum: MAX_SEQUENCE_LENGTH,
    }),
    RECURRENT,
  ),
};

/** See `Algorithm.liveOptions`. */
export const LIVE_ON_POLICY_OPTIONS = [
  "learningRate",
  "gamma",
  "gaeLambda",
  "entCoef",
  "vfCoef",
  "maxGradNorm",
] as const;

/** The policy that these options describe. */
export function createActorCritic(
  name: PolicyName,
  spaces: Spaces,
  { policyKwargs, useSde }: { policyKwargs: ActorCriticOptions; useSde: boolean },
): ActorCritic {
  return new ActorCritic(name, spaces, { ...policyKwargs, useSde });
}
