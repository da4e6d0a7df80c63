import * as option from "../core/options/index.js";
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

const SAMPLERS = { tpe: { nStartupTrials: option.WHOLE, nCandidates: option.COUNT }, random: {} };

const PRUNERS = {
  median: { nStartupTrials: option.WHOLE, warmupSteps: option.WHOLE },
  halving: {
    minSteps: option.COUNT,
    reductionFactor: option.number({ minimum: 2 }),
  },
  none: {},
};

export function planSearch(options: TuneOptions): SearchPlan {
  option.checkOptions("tune", options, {
    space: option.required(option.ANYTHING),
    objective: option.required(
      option.rule(
        'a function or { module: "./objective.js" }',
        (value) => typeof value === "function" || isModuleSource(value),
      ),
    ),
    nTrials: option.required(option.COUNT),
    nWorkers: options?.redis === undefined ? option.COUNT : option.WHOLE,
    redis: option.ANYTHING,
    runName: option.ANYTHING,
    direction: option.choice(["maximize", "minimize"]),
    sampler: option.ANYTHING,
    pruner: option.ANYTHING,
    studyDir: option.PATH,
    seed: option.WHOLE,
    startWith: option.rule("a list of parameters", Array.isArray),
    trialTimeout: option.POSITIVE,
    maxSeconds: option.POSITIVE,
    retryFailed: option.BOOLEAN,
    signal: option.SIGNAL,
    onTrialEnd: option.FUNCTION,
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
  types: Record<string, Record<string, option.Option>>,
): Options {
  const options = (typeof given === "string" ? { type: given } : given) as Options;
  const title = `one of ${Object.keys(types).join(", ")}, or an object with one of those as its type`;
  option.checkOption(
    "tune",
    name,
    given,
    option.rule(title, () => Object.hasOwn(types, options.type)),
  );
  const rules = { type: option.ANYTHING, ...types[options.type] };
  option.checkOptions<{ type: string }>(`The ${options.type} ${name}`, options, rules);
  return options;
}

function checkWithin(space: SearchSpace, params: object): void {
  option.checkKnownOptions("tune's startWith", params, Object.keys(space));
  for (const [name, value] of Object.entries(params)) {
    if (allows(space[name], value)) continue;
    throw new OptionError(
      `tune's startWith gives ${name} the value ${inspect(value)}, which is outside its ` +
        `${describeDimension(space[name])}.`,
    );
  }
}
