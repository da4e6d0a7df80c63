import { choice, custom, group, number } from "../options/index.js";
import type { Resolved } from "../options/index.js";
import { adam } from "./adam.js";
import type { Optimizer } from "./optimizer.js";
import { rmsprop } from "./rmsprop.js";

const OPTIMIZERS = { adam, rmsprop };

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
    weightDecay: number({ description: "Strength of the L2 penalty.", default: 0, minimum: 0 }),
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
  const eps = optimizerKwargs.eps ?? fallback.eps;
  return OPTIMIZERS[optimizer ?? fallback.optimizer]({ ...optimizerKwargs, eps });
}
