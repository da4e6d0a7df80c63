import { boolean, integer, needs, number, schedule } from "../../../core/options/index.js";
import { MAX_SEQUENCE_LENGTH } from "../../buffers/sequences.js";
import { extraLossOptions } from "../../learner/extra-loss.js";
import { RECURRENT } from "../../model/option-needs.js";
import { curiosityOptions } from "./curiosity.js";

/** The options of `rollout()`, with PPO2's defaults. */
export const rolloutOptions = {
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
  maxGradNorm: number({
    description: "A longer gradient is scaled down to this norm.",
    default: 0.5,
    exclusiveMinimum: 0,
  }),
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
  ...extraLossOptions,
  ...curiosityOptions,
};

/** With these too, `rollout()` gives shuffled minibatches rather than all its rows at once. */
export const minibatchOptions = {
  batchSize: integer({ description: "Rows in each minibatch.", default: 64, minimum: 1 }),
  nEpochs: integer({ description: "Passes over each rollout.", default: 10, minimum: 1 }),
};

/** What the losses of actor-critic algorithms have in common. */
export const policyGradientOptions = {
  normalizeAdvantage: boolean({
    description: "Whether the advantages of each minibatch are standardised.",
    default: true,
  }),
  entCoef: schedule({ description: "The weight of the entropy bonus.", default: 0 }),
  vfCoef: number({ description: "The weight of the value loss.", default: 0.5, minimum: 0 }),
};
