import { OptionError } from "../../core/errors.js";
import { boolean, choice, custom, group, number } from "../options/index.js";
import type { Resolved } from "../options/index.js";
import { adam } from "./adam.js";
import type { AdamOptions } from "./adam.js";
import type { Optimizer } from "./optimizer.js";
import { rmsprop } from "./rmsprop.js";
import type { RmspropOptions } from "./rmsprop.js";
import { sgd } from "./sgd.js";

const OPTIMIZERS = {
  adam,
  adamw: (options: AdamOptions) => adam({ ...options, decouplesDecay: true }),
  amsgrad: (options: AdamOptions) => adam({ ...options, keepsPeak: true }),
  rmsprop,
  rmspropTf: (options: RmspropOptions) => rmsprop({ ...options, likeTensorFlow: true }),
  sgd,
};

/** As in PyTorch. */
const ADAMW_DECAY = 0.01;

export type OptimizerName = keyof typeof OPTIMIZERS;

/** Smaller values would round to 0 in float32 arithmetic, and 0 / 0 would follow. */
export const MIN_EPS = 1e-30;

/** The part of `policyKwargs` that chooses the optimizer. */
export const optimizerOptions = {
  optimizer: choice(Object.keys(OPTIMIZERS) as OptimizerName[], {
    description: "The optimizer. By default, the algorithm's own.",
    default: null,
  }),
  optimizerKwargs: group("Settings of the optimizer.", {
    eps: number({
      description: "Added to the denominator of a step. By default, the algorithm's own.",
      default: null,
      minimum: MIN_EPS,
    }),
    weightDecay: number({
      description: "Strength of the L2 penalty. By default 0, or for AdamW 0.01.",
      default: null,
      minimum: 0,
    }),
    momentum: number({
      description: "The momentum of SGD and RMSprop.",
      default: 0,
      minimum: 0,
      exclusiveMaximum: 1,
    }),
    nesterov: boolean({ description: "Whether SGD's momentum is Nesterov's.", default: false }),
    betas: custom<readonly number[]>({
      description: "Adam's decay rates for the gradient and for its square.",
      default: [0.9, 0.999],
      title: "two numbers, each from 0 to below 1",
      type: "array",
      items: { type: "number", minimum: 0, exclusiveMaximum: 1 },
      minItems: 2,
      maxItems: 2,
    }),
    alpha: number({
      description: "RMSprop's decay rate for the squared gradient.",
      default: 0.99,
      minimum: 0,
      exclusiveMaximum: 1,
    }),
  }),
};

type OptimizerOptions = {
  readonly [Name in keyof typeof optimizerOptions]: Resolved<(typeof optimizerOptions)[Name]>;
};

/** The optimizer that `policyKwargs` asks for, with the algorithm's choices where it is silent. */
export function createOptimizer(
  { optimizer, optimizerKwargs }: OptimizerOptions,
  fallback: { optimizer: OptimizerName; eps: number },
): Optimizer {
  const name = optimizer ?? fallback.optimizer;
  const { momentum, nesterov } = optimizerKwargs;
  const takesMomentum = name === "sgd" || (name.startsWith("rmsprop") && !nesterov);
  if ((momentum > 0 && !takesMomentum) || (nesterov && momentum === 0)) {
    throw new OptionError(
      `optimizerKwargs has the momentum ${momentum}${nesterov ? " and nesterov" : ""}, which "${name}" ` +
        `would ignore. Momentum is for "sgd" and the RMSprops, and nesterov for "sgd" with a momentum.`,
    );
  }
  const eps = optimizerKwargs.eps ?? fallback.eps;
  const weightDecay = optimizerKwargs.weightDecay ?? (name === "adamw" ? ADAMW_DECAY : 0);
  return OPTIMIZERS[name]({ ...optimizerKwargs, eps, weightDecay });
}
