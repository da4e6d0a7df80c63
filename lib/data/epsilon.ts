import { OptionError, remainingFor, type ProgressRemaining } from "../../core/index.js";
import { choice, needs, number } from "../../core/options/index.js";
import type { ResolvedAll } from "../model/model-options.js";
import { aboveZero, need } from "../model/option-needs.js";

const FRACTION = { minimum: 0, maximum: 1 };

const NO_NOISY_LAYERS = need(
  "policyKwargs.noisy: false, since noisy layers explore in place of ε",
  ({ options }) => hasEpsilon(options),
);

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

/** With these options, a `qNetwork` explores ε-greedily, in a rollout or into a replay buffer. */
export const epsilonOptions = {
  explorationFraction: needs(
    number({
      description: "The share of training over which ε, the share of random actions, falls.",
      default: 0.1,
      ...FRACTION,
    }),
    NO_NOISY_LAYERS,
    TWO_RATES,
  ),
  explorationInitialEps: needs(
    number({ description: "The first ε.", default: 1, ...FRACTION }),
    NO_NOISY_LAYERS,
    TIME_TO_FALL,
  ),
  explorationFinalEps: needs(
    number({
      description: "The last ε, and that of predict() when it samples.",
      default: 0.05,
      ...FRACTION,
    }),
    NO_NOISY_LAYERS,
  ),
  explorationDecay: needs(
    choice(["linear", "exponential"], {
      description: "Whether ε falls by equal amounts or by equal factors.",
      default: "linear",
    }),
    NO_NOISY_LAYERS,
    TWO_RATES,
    aboveZero("explorationFraction"),
  ),
};

export type EpsilonOptions = ResolvedAll<typeof epsilonOptions>;

/** Whether a model with these options explores ε-greedily. */
export function hasEpsilon(options: object): options is EpsilonOptions {
  const { policyKwargs } = options as { policyKwargs?: { noisy?: boolean } };
  return "explorationFinalEps" in options && !policyKwargs?.noisy;
}

/** The share of random actions in training, for an algorithm that has these options. */
export function explorationRateOf(
  options: () => object,
  progress: { readonly remaining: ProgressRemaining },
): (() => number) | undefined {
  if (!hasEpsilon(options())) return undefined;
  return () => explorationRate(options() as EpsilonOptions, progress.remaining);
}

function explorationRate(options: EpsilonOptions, progress: ProgressRemaining): number {
  const progressRemaining = remainingFor("explorationInitialEps", progress);
  const { explorationInitialEps: first, explorationFinalEps: last } = options;
  if (1 - progressRemaining >= options.explorationFraction) return last;
  const done = (1 - progressRemaining) / options.explorationFraction;
  if (options.explorationDecay === "linear") return first + done * (last - first);
  return first * (last / first) ** done;
}

export function checkEpsilon(options: object): void {
  if (!hasEpsilon(options)) return;
  const { explorationDecay, explorationInitialEps: first, explorationFinalEps: last } = options;
  if (explorationDecay === "linear" || (first > 0 && last > 0)) return;
  throw new OptionError(
    `ε cannot go from ${first} to ${last} by equal factors. With an "exponential" ` +
      `explorationDecay, make explorationInitialEps and explorationFinalEps above 0.`,
  );
}
