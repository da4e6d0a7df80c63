import * as option from "../../core/options/index.js";
import { OptionError, type Schedule } from "../../core/index.js";
import type { Awaitable } from "../../vec-env/env.js";
import { MAX_SEQUENCE_LENGTH } from "../buffers/sequences.js";
import { ExpertDataset } from "./expert-dataset.js";

/** How one pass over the data went. Accuracies are left out for continuous actions. */
export interface PretrainEpoch {
  /** From 1. */
  epoch: number;
  /** The mean over the training steps, as they were learned from. */
  loss: number;
  /** The share of steps where the likeliest action was the expert's. */
  accuracy?: number;
  validationLoss?: number;
  validationAccuracy?: number;
}

/** The epoch whose weights the model now has, and all that were run. */
export interface PretrainResult extends PretrainEpoch {
  history: PretrainEpoch[];
}

/** The options of `model.pretrain`. */
export interface PretrainOptions {
  /** Passes over the data. Default 10. */
  nEpochs?: number;
  /** Steps in each minibatch. Default 64, or for a recurrent policy eight sequences if that is more. */
  batchSize?: number;
  /** Adam's. A schedule spans the call. Default 1e-3. */
  learningRate?: Schedule;
  /** The share of the episodes that is only scored. Default 0.1. */
  validationSplit?: number;
  /** Other episodes to score, in place of a share of the dataset. */
  validationData?: ExpertDataset;
  /** Whether to end with the weights that had the lowest validation loss. Default true. */
  keepBest?: boolean;
  /** How far back a recurrent policy's gradient flows. By default the longest episode, up to 128. */
  sequenceLength?: number;
  /** Rewards the entropy of choices, which leaves later training room to explore. Default 0, but 0.4 for SAC. */
  entCoef?: number;
  /** Default 1. */
  maxGradNorm?: number;
  /** Called after each epoch, when the model has its weights. Return false to stop. */
  onEpoch?: (epoch: PretrainEpoch) => Awaitable<unknown>;
  /** Stops within a minibatch, and drops the unfinished epoch. */
  signal?: AbortSignal;
}

const MAX_RATE = 1e30;

export function checkPretrainOptions(options: PretrainOptions): void {
  option.checkOptions("pretrain", options, {
    nEpochs: option.integer({ minimum: 1, maximum: 1e9 }),
    batchSize: option.integer({ minimum: 1, maximum: 2 ** 24 }),
    learningRate: option.schedule({ exclusiveMinimum: 0, maximum: MAX_RATE }),
    validationSplit: option.number({ minimum: 0, exclusiveMaximum: 1 }),
    validationData: option.rule("an ExpertDataset", (value) => value instanceof ExpertDataset),
    keepBest: option.BOOLEAN,
    sequenceLength: option.integer({ minimum: 1, maximum: MAX_SEQUENCE_LENGTH }),
    entCoef: option.number({ minimum: 0, maximum: MAX_RATE }),
    maxGradNorm: option.POSITIVE,
    onEpoch: option.FUNCTION,
    signal: option.SIGNAL,
  });
  if (options.validationData && options.validationSplit) {
    throw new OptionError("pretrain was given validationData and validationSplit. Give only one.");
  }
  if (options.keepBest && options.validationSplit === 0 && !options.validationData) {
    const needed = "episodes to validate on: a validationSplit above 0, or validationData";
    throw option.noEffect("pretrain", "keepBest", true, needed);
  }
}
