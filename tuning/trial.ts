import { OptionError, SteadyError, TrainingError, inspect, messageOf } from "../core/index.js";
import type { Awaitable } from "../vec-env/env.js";
import type { TrainableModel, TrialLearnOptions } from "./learn-and-score.js";
import type { TrialOutcome, TrialTask } from "./running/trial-runner.js";
import type { ParamsOf, SearchSpace } from "./search-space.js";

/** A model, an env or anything else that must be released. */
type Resource = { dispose(): unknown } | { close(): unknown };

/** One set of parameters to score. */
export interface Trial<Space extends SearchSpace = SearchSpace> {
  /** Its place in the study, from 0. */
  readonly number: number;
  readonly params: ParamsOf<Space>;
  /** A seed for its model and envs, which follows from the study's. */
  readonly seed: number;
  /** Aborts when the trial is pruned or past its time limit, or the search is stopped. */
  readonly signal: AbortSignal;
  /** Gives the pruner a score. If the trial should stop, this throws, which ends it as pruned. */
  report(this: void, step: number, value: number): Promise<void>;
  /** Trains, reports each evaluation on `evalEnv`, and gives the trained model's mean reward. */
  learn(
    this: void,
    model: TrainableModel,
    timesteps: number,
    options: TrialLearnOptions,
  ): Promise<number>;
  /** Disposes of a model, or closes an env, when the trial ends, however it ends. */
  use<Used extends Resource>(this: void, resource: Used): Used;
}

/** Scores a trial. In the module form, it also gets the source's `options`. */
export type Objective<Space extends SearchSpace = SearchSpace> = (
  trial: Trial<Space>,
  options: never,
) => Awaitable<number>;

/** What a runner gives a trial. */
export interface TrialContext {
  /** Answers whether the trial should stop. */
  report(step: number, value: number): Awaitable<boolean>;
  readonly signal?: AbortSignal;
  readonly options?: unknown;
}

const MAX_ERROR_LENGTH = 4000;

/** Runs the objective for one task. Whatever it does, short of ending the process, is an outcome. */
export async function runTrial(
  objective: Objective,
  { number, params, seed }: TrialTask,
  context: TrialContext,
): Promise<TrialOutcome> {
  const stopper = new AbortController();
  const signal = AbortSignal.any([stopper.signal, ...(context.signal ? [context.signal] : [])]);
  const resources: Resource[] = [];
  // Pruning or a bad report decides the outcome, even if the objective ignores the error.
  let earlyOutcome: TrialOutcome | undefined;
  let lastStep = -1;
  let lastReport: Promise<unknown> | undefined;

  const stop = (outcome: TrialOutcome, reason: Error): void => {
    earlyOutcome ??= outcome;
    stopper.abort(reason);
  };
  const send = async (step: number, value: number): Promise<void> => {
    const fault = faultInReport(step, value, lastStep);
    lastStep = step;
    if (fault) stop(failure(fault), fault);
    else if (!signal.aborted && (await context.report(step, value))) {
      stop({ state: "pruned" }, new TrainingError(`Trial ${number} was pruned at step ${step}.`));
    }
    signal.throwIfAborted();
  };
  const trial: Trial = {
    number,
    params: structuredClone(params),
    seed,
    signal,
    report(step, value) {
      const sent = send(step, value);
      lastReport = sent.catch(() => {});
      return sent;
    },
    async learn(model, timesteps, options) {
      const { learnAndScore } = await import("./learn-and-score.js");
      return learnAndScore(trial, model, timesteps, options);
    },
    use(resource) {
      resources.unshift(resource);
      return resource;
    },
  };

  let outcome: TrialOutcome;
  try {
    outcome = outcomeOf(await objective(trial, context.options as never));
  } catch (error) {
    outcome = failure(error);
  }
  await lastReport;
  for (const resource of resources) {
    try {
      await ("dispose" in resource ? resource.dispose() : resource.close());
    } catch (error) {
      if (outcome.state === "complete") outcome = failure(error);
    }
  }
  return earlyOutcome ?? outcome;
}

function faultInReport(step: number, value: number, lastStep: number): Error | undefined {
  if (!Number.isFinite(step) || step < 0 || step <= lastStep) {
    return new OptionError(
      `trial.report(step, value) was given the step ${inspect(step)}, but steps must be numbers ` +
        `from 0 that rise with each report.`,
    );
  }
  if (Number.isFinite(value)) return undefined;
  return new TrainingError(`It reported ${inspect(value)} at step ${step}, not a finite number.`);
}

function outcomeOf(value: number): TrialOutcome {
  if (Number.isFinite(value)) return { state: "complete", value };
  return {
    state: "failed",
    error: `The objective returned ${inspect(value)}, not a finite number.`,
  };
}

/** Our own errors say all there is to say. For others, the stack shows where to look. */
function failure(error: unknown): TrialOutcome {
  const stack = error instanceof Error && !(error instanceof SteadyError) && error.stack;
  return { state: "failed", error: (stack || messageOf(error)).slice(0, MAX_ERROR_LENGTH) };
}
