import { boolean, choice, custom, group, needs, number } from "../../core/options/index.js";
import { need } from "../model/option-needs.js";
import type { Need, Resolved } from "../../core/options/index.js";
import { adam, type AdamOptions } from "./adam.js";
import { muon } from "./muon.js";
import type { Optimizer } from "./optimizer.js";
import { rmsprop, type RmspropOptions } from "./rmsprop.js";
import { sgd } from "./sgd.js";

const OPTIMIZERS = {
  adam,
  adamw: (options: AdamOptions) => adam({ ...options, decouplesDecay: true }),
  amsgrad: (options: AdamOptions) => adam({ ...options, keepsPeak: true }),
  muon,
  rmsprop,
  rmspropTf: (options: RmspropOptions) => rmsprop({ ...options, likeTensorFlow: true }),
  sgd,
};

/** As in PyTorch. */
const ADAMW_DECAY = 0.01;

export type OptimizerName = keyof typeof OPTIMIZERS;

/** Smaller values would round to 0 in float32 arithmetic, and 0 / 0 would follow. */
const MIN_EPS = 1e-30;

/** An algorithm's choices, for where `policyKwargs` is silent. */
export interface DefaultOptimizer {
  readonly optimizer: OptimizerName;
  readonly eps: number;
}

type WithKwargs = {
  readonly policyKwargs: { readonly optimizerKwargs: { eps: number | null; momentum: number } };
};

const ADAMS: OptimizerName[] = ["adam", "adamw", "amsgrad", "muon"];
const RMSPROPS: OptimizerName[] = ["rmsprop", "rmspropTf"];

function oneOf(...names: OptimizerName[]): Need {
  const what = `policyKwargs.optimizer: ${names.map((name) => `"${name}"`).join(" or ")}`;
  return need(what, ({ optimizer }) => names.includes(optimizer!));
}

const MOMENTUM_IS_TAKEN = need<WithKwargs>(
  oneOf("sgd", ...RMSPROPS).what,
  ({ optimizer, options }) =>
    !ADAMS.includes(optimizer!) || options.policyKwargs.optimizerKwargs.momentum === 0,
);

const OWN_RMSPROP_EPS = [
  oneOf(...RMSPROPS),
  need<WithKwargs>(
    "policyKwargs.optimizerKwargs.eps left out, which replaces it",
    ({ options }) => options.policyKwargs.optimizerKwargs.eps === null,
  ),
];

/** For an algorithm whose default is RMSprop. */
export const rmsPropOptions = {
  rmsPropEps: needs(
    number({ description: "RMSprop's epsilon.", default: 1e-5, minimum: MIN_EPS }),
    ...OWN_RMSPROP_EPS,
  ),
};

/** The part of `policyKwargs` that chooses the optimizer. */
export const optimizerOptions = {
  optimizer: choice(Object.keys(OPTIMIZERS) as OptimizerName[], {
    description: "The optimizer. By default, the algorithm's own.",
    default: null,
  }),
  optimizerKwargs: group("Settings of the optimizer.", {
    eps: needs(
      number({
        description: "Added to the denominator of a step. By default, the algorithm's own.",
        default: null,
        minimum: MIN_EPS,
      }),
      oneOf(...ADAMS, ...RMSPROPS),
    ),
    weightDecay: number({
      description: "Strength of the L2 penalty. By default 0, or for AdamW 0.01.",
      default: null,
      minimum: 0,
    }),
    momentum: needs(
      number({
        description: "The momentum of SGD and RMSprop.",
        default: 0,
        minimum: 0,
        exclusiveMaximum: 1,
      }),
      MOMENTUM_IS_TAKEN,
    ),
    nesterov: needs(
      boolean({ description: "Whether SGD's momentum is Nesterov's.", default: false }),
      oneOf("sgd"),
      need<WithKwargs>(
        "a momentum above 0",
        ({ options }) => options.policyKwargs.optimizerKwargs.momentum > 0,
      ),
    ),
    betas: needs(
      custom<readonly number[]>({
        description: "Adam's decay rates for the gradient and for its square.",
        default: [0.9, 0.999],
        title: "two numbers, each from 0 to below 1",
        type: "array",
        items: { type: "number", minimum: 0, exclusiveMaximum: 1 },
        minItems: 2,
        maxItems: 2,
      }),
      oneOf(...ADAMS),
    ),
    alpha: needs(
      number({
        description: "RMSprop's decay rate for the squared gradient.",
        default: 0.99,
        minimum: 0,
        exclusiveMaximum: 1,
      }),
      oneOf(...RMSPROPS),
    ),
  }),
};

type OptimizerOptions = {
  readonly [Name in keyof typeof optimizerOptions]: Resolved<(typeof optimizerOptions)[Name]>;
};

/** For an algorithm whose `policyKwargs` has no choice of optimizer. */
const DEFAULT_KWARGS = Object.fromEntries(
  Object.entries(optimizerOptions.optimizerKwargs.properties).map(([name, option]) => [
    name,
    option.default,
  ]),
) as OptimizerOptions["optimizerKwargs"];

/** The optimizer that `policyKwargs` asks for, with the algorithm's choices where it is silent. */
export function createOptimizer(policyKwargs: object, fallback: DefaultOptimizer): Optimizer {
  const { optimizer, optimizerKwargs = DEFAULT_KWARGS } = policyKwargs as Partial<OptimizerOptions>;
  const name = optimizer ?? fallback.optimizer;
  const eps = optimizerKwargs.eps ?? fallback.eps;
  const weightDecay = optimizerKwargs.weightDecay ?? (name === "adamw" ? ADAMW_DECAY : 0);
  return OPTIMIZERS[name]({ ...optimizerKwargs, eps, weightDecay });
}
