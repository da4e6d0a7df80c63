import {
  ANYTHING,
  BOOLEAN,
  COUNT,
  FUNCTION,
  PATH,
  POSITIVE,
  SIGNAL,
  WHOLE,
  checkKnownOptions,
  checkOption,
  checkOptions,
  choice,
  number,
  required,
  rule,
  type Option,
} from "../core/options/index.js";
import { OptionError, inspect } from "../core/index.js";
import type { Awaitable, ModuleSource } from "../vec-env/env.js";
import { isModuleSource } from "../vec-env/sources/module-source.js";
import type { RedisOptions } from "../distributed/address.js";
import type { PrunerOptions } from "./pruning.js";
import type { SamplerOptions } from "./sampling/sampler.js";
import { allows, checkSpace, describeDimension } from "./search-space.js";
import type { ParamsOf, SearchSpace } from "./search-space.js";
import type { StudyResult } from "./study/study.js";
import type { Direction, TrialRecord } from "./study/trial-record.js";
import type { Objective } from "./trial.js";

/** The options of `tune`. */
export interface TuneOptions<Space extends SearchSpace = SearchSpace> extends RedisOptions {
  space: Space;
  /** Scores one trial. A function runs in this process, and a module in worker processes. */
  objective: Objective<NoInfer<Space>> | ModuleSource;
  /** How many trials the study should have in all, with those that it already has. */
  nTrials: number;
  /** Trials at a time, for a module. Defaults to one per core. With `redis` it may be 0. */
  nWorkers?: number;
  /** Defaults to "maximize". */
  direction?: Direction;
  /** Defaults to "tpe". */
  sampler?: SamplerOptions["type"] | SamplerOptions;
  /** Defaults to "median". */
  pruner?: PrunerOptions["type"] | PrunerOptions;
  /** The folder that keeps the study. A study that is already there goes on. */
  studyDir?: string;
  /** Seeds the sampler and each trial's `seed`. */
  seed?: number;
  /** Values for the first trials, such as today's settings. Those left out are sampled. */
  startWith?: readonly Partial<ParamsOf<NoInfer<Space>>>[];
  /**
   * Seconds after which a trial is ended and recorded as failed. Without it, a trial fails only if
   * it reports nothing for far longer than others took, and an hour at least. `Infinity` sets no limit.
   */
  trialTimeout?: number;
  /** No trial starts after this many seconds. */
  maxSeconds?: number;
  /** Runs a stored study's failed trials again, as after mending the objective. */
  retryFailed?: boolean;
  /** Ends the search at once. `tune` returns as usual, and running trials stay unfinished. */
  signal?: AbortSignal;
  /** Hears of each finished trial. If it returns `false`, no more trials start. */
  onTrialEnd?(
    this: void,
    trial: TrialRecord<NoInfer<Space>>,
    study: StudyResult<NoInfer<Space>>,
  ): Awaitable<unknown>;
}

/** Checked options, with the sampler and the pruner spelled out. */
export interface SearchPlan extends TuneOptions {
  direction: Direction;
  sampler: SamplerOptions;
  pruner: PrunerOptions;
}

const SAMPLERS = { tpe: { nStartupTrials: WHOLE, nCandidates: COUNT }, random: {} };

const PRUNERS = {
  median: { nStartupTrials: WHOLE, warmupSteps: WHOLE },
  halving: {
    minSteps: COUNT,
    reductionFactor: number({ minimum: 2 }),
  },
  none: {},
};

export function planSearch(options: TuneOptions): SearchPlan {
  checkOptions("tune", options, {
    space: required(ANYTHING),
    objective: required(
      rule(
        'a function or { module: "./objective.js" }',
        (value) => typeof value === "function" || isModuleSource(value),
      ),
    ),
    nTrials: required(COUNT),
    nWorkers: options?.redis === undefined ? COUNT : WHOLE,
    redis: ANYTHING,
    runName: ANYTHING,
    direction: choice(["maximize", "minimize"]),
    sampler: ANYTHING,
    pruner: ANYTHING,
    studyDir: PATH,
    seed: WHOLE,
    startWith: rule("a list of parameters", Array.isArray),
    trialTimeout: POSITIVE,
    maxSeconds: POSITIVE,
    retryFailed: BOOLEAN,
    signal: SIGNAL,
    onTrialEnd: FUNCTION,
  });
  if (options.retryFailed && options.studyDir === undefined) {
    throw new OptionError("tune's retryFailed runs a stored study's trials, so it needs studyDir.");
  }
  const space = checkSpace(options.space);
  for (const params of options.startWith ?? []) checkWithin(space, params);
  return {
    ...options,
    space,
    direction: options.direction ?? "maximize",
    sampler: spellOut<SamplerOptions>("sampler", options.sampler ?? "tpe", SAMPLERS),
    pruner: spellOut<PrunerOptions>("pruner", options.pruner ?? "median", PRUNERS),
  };
}

function spellOut<Options extends { type: string }>(
  name: string,
  given: string | Options,
  types: Record<string, Record<string, Option>>,
): Options {
  const options = (typeof given === "string" ? { type: given } : given) as Options;
  const title = `one of ${Object.keys(types).join(", ")}, or an object with one of those as its type`;
  checkOption(
    "tune",
    name,
    given,
    rule(title, () => Object.hasOwn(types, options.type)),
  );
  const rules = { type: ANYTHING, ...types[options.type] };
  checkOptions<{ type: string }>(`The ${options.type} ${name}`, options, rules);
  return options;
}

function checkWithin(space: SearchSpace, params: object): void {
  checkKnownOptions("tune's startWith", params, Object.keys(space));
  for (const [name, value] of Object.entries(params)) {
    if (allows(space[name], value)) continue;
    throw new OptionError(
      `tune's startWith gives ${name} the value ${inspect(value)}, which is outside its ` +
        `${describeDimension(space[name])}.`,
    );
  }
}
