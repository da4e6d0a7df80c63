import type { OptionSchema } from "../../core/options/index.js";
import type { NetworkSetup, Networks } from "../../policies/networks.js";
import type { DataSource, Feed, Situation } from "../data/data-source.js";
import type { Update } from "../learner/step.js";
import type { Optimizer } from "../optimizers/optimizer.js";
import { createOptimizer, type DefaultOptimizer } from "../optimizers/optimizer-options.js";
import type { ModelOptions } from "./model-options.js";

/** The parts of a definition that read the options. */
export interface Behavior<Options, Nets extends Networks, Data extends Feed> {
  /** Builds the networks, by name. It refuses spaces that they cannot handle. */
  networks(this: void, setup: NetworkSetup, options: Options): Nets;
  /** Learns from each batch of the data. */
  readonly update: Update<Options, NoInfer<Nets>, NoInfer<Data>>;
  /** What trains the networks unless `policyKwargs` says otherwise. By default Adam, with an ε of 1e-8. */
  optimizer?(this: void, options: Options): DefaultOptimizer;
  /** Throws where options do not go together. */
  check?(this: void, options: Options, situation: Situation): void;
  /** Updates between rows of the log, unless `learn` is told otherwise. By default the data's own. */
  readonly logInterval?: number;
}

/** All that sets one algorithm apart. `BaseModel` supplies the rest. */
export interface Algorithm extends Behavior<Readonly<Record<string, unknown>>, Networks, Feed> {
  /** Its title is the algorithm's name. */
  readonly optionSchema: OptionSchema;
  readonly data: DataSource;
}

const ADAM = { optimizer: "adam", eps: 1e-8 } as const;

export function defaultOptimizerOf(algorithm: Algorithm, options: ModelOptions): DefaultOptimizer {
  return algorithm.optimizer?.(options) ?? ADAM;
}

export function optimizerOf(algorithm: Algorithm, options: ModelOptions): Optimizer {
  return createOptimizer(options.policyKwargs, defaultOptimizerOf(algorithm, options));
}
