import { Batch, OptionError, Random, mean } from "../../core/index.js";
import { ANYTHING, BOOLEAN, COUNT, PATH, WHOLE, checkOptions } from "../../core/options/index.js";
import { toVecEnv } from "../../vec-env/dummy-vec-env.js";
import { recipeOf, type EnvRecipe } from "../../vec-env/sources/env-recipe.js";
import { isVecEnv, type VecEnv } from "../../vec-env/vec-env.js";
import { GAVE_UP, waitFor } from "../../vec-env/waiting.js";
import { Cadence } from "../cadence.js";
import { BaseCallback, flattenCallbacks, type Callback, type HookResult } from "../callback.js";
import type { StepEvent, TrainingEndEvent, TrainingEvent, TrainingStartEvent } from "../events.js";
import { ChildCallback } from "../hooks.js";
import type { Logger } from "../logging/logger.js";
import type { Model } from "../model.js";
import { StopTrainingOnNoModelImprovement } from "../stop-training.js";
import { BackgroundEvaluator, type EvaluationJob } from "./background-evaluator.js";
import { evaluatePolicy, type EvaluationResult } from "./evaluate-policy.js";
import type { Evaluation } from "./evaluation-history.js";
import { EvaluationRecord } from "./evaluation-record.js";
import { checkFits, makeFromRecipe, sharesEnvs, type PlayEnv } from "./play.js";
import { UnfinishedEvaluations, type ModelCopy } from "./unfinished-evaluations.js";
import { emitWarning } from "../../host/platform.js";
import { isConstantSum } from "../../vec-env/multi-agent/constant-sum.js";

/** The step at which an evaluation began, with its outcome. */
export interface EvaluationEvent extends StepEvent {
  readonly evaluation: Evaluation;
  /** All of the run's, ending with this one. */
  readonly evaluations: readonly Evaluation[];
  /** 0 if this one is the best so far. */
  readonly evaluationsSinceBest: number;
}

type EvaluationListener =
  ((event: EvaluationEvent) => HookResult) | BaseCallback | readonly Callback[];

/** The options of `EvalCallback`. */
export interface EvalCallbackOptions {
  /** Timesteps between evaluations, summed over envs. Defaults to 10,000. */
  evalFreq?: number;
  /** Episodes of training between evaluations, instead of `evalFreq`. */
  evalEveryEpisodes?: number;
  /** Defaults to 5. */
  nEvalEpisodes?: number;
  /** An episode that has not ended after this many steps is an error. Defaults to 100,000,000. */
  stepLimit?: number;
  /** Defaults to true. */
  deterministic?: boolean;
  /** Gives every evaluation the same starts. By default they follow from the model's seed and timestep. */
  seed?: number;
  /** A folder for `best_model.zip`. */
  bestModelSavePath?: string;
  /** A folder for `evaluations.jsonl`. Defaults to `bestModelSavePath`. */
  logPath?: string;
  /** Evaluates on another thread while training goes on. The env must be an id or a module. */
  background?: boolean;
  /** Its `onStep` is called after each evaluation that beats the earlier ones. */
  callbackOnNewBest?: EvaluationListener;
  /** Its `onStep` is called after each evaluation. */
  callbackAfterEval?: EvaluationListener;
}

interface QueuedEvaluation extends ModelCopy {
  event: StepEvent;
  result: Promise<EvaluationResult>;
  isSettled: boolean;
}

/** Each holds a copy of the model, so training waits when this many are unfinished. */
const MAX_QUEUED = 4;
/** How long each unfinished one gets after a stop. The rest are left for the next `learn`. */
const STOP_PATIENCE_MS = 500;

/** Evaluates the model at regular intervals on an env of its own, and keeps the best one. */
export class EvalCallback extends BaseCallback {
  readonly #options: EvalCallbackOptions;
  readonly #given: VecEnv | EnvRecipe;
  readonly #cadence: Cadence;
  readonly #files: EvaluationRecord;
  readonly #background: BackgroundEvaluator | undefined;
  readonly #unfinished = new UnfinishedEvaluations();
  readonly #onNewBest: ChildCallback;
  readonly #afterEval: ChildCallback;
  #queue: QueuedEvaluation[] = [];
  #env: VecEnv | undefined;
  #signal: AbortSignal | undefined;

  constructor(env: PlayEnv, options: EvalCallbackOptions = {}) {
    super();
    checkOptions("EvalCallback", options, {
      evalFreq: COUNT,
      evalEveryEpisodes: COUNT,
      nEvalEpisodes: COUNT,
      stepLimit: COUNT,
      deterministic: BOOLEAN,
      seed: WHOLE,
      bestModelSavePath: PATH,
      logPath: PATH,
      background: BOOLEAN,
      callbackOnNewBest: ANYTHING,
      callbackAfterEval: ANYTHING,
    });
    checkOnNewBest(options.callbackOnNewBest as Callback | undefined);
    const { evalEveryEpisodes, evalFreq = evalEveryEpisodes ? undefined : 10_000 } = options;
    const { bestModelSavePath, logPath = bestModelSavePath } = options;
    const child = (name: "callbackOnNewBest" | "callbackAfterEval"): ChildCallback =>
      new ChildCallback(`EvalCallback's ${name}`, options[name] as Callback | undefined);
    this.#options = { ...options };
    this.#cadence = new Cadence("EvalCallback", { evalFreq, evalEveryEpisodes });
    this.#files = new EvaluationRecord(logPath, bestModelSavePath);
    this.#background = options.background ? new BackgroundEvaluator(env) : undefined;
    this.#onNewBest = child("callbackOnNewBest");
    this.#afterEval = child("callbackAfterEval");
    this.#given = recipeOf(env) ?? toVecEnv(env as VecEnv);
  }

  /** Every evaluation of the run so far. */
  get evaluations(): readonly Evaluation[] {
    return this.#files.history.evaluations;
  }

  /** −Infinity before the first evaluation. */
  get bestMeanReward(): number {
    return this.#files.history.best?.meanReward ?? -Infinity;
  }

  /** −Infinity before the first evaluation. */
  get lastMeanReward(): number {
    return this.evaluations.at(-1)?.meanReward ?? -Infinity;
  }

  override async onTrainingStart(event: TrainingStartEvent): Promise<boolean> {
    this.#signal = event.signal;
    this.#cadence.start(event);
    await (this.#background ? this.#background.start() : this.#openEnv(event));
    await this.#files.open(event.model);
    this.#logLateResults(event);
    if (this.#background) await this.#resendUnfinished(this.#background, event);
    const goOn = [await this.#onNewBest.start(event), await this.#afterEval.start(event)];
    return (await this.#repeatInterrupted(event)) && !goOn.includes(false);
  }

  override onStep(event: StepEvent): Promise<boolean> | undefined {
    if (this.#cadence.isDue(event)) {
      return this.#background ? this.#enqueue(this.#background, event) : this.#evaluate(event);
    }
    return this.#queue[0]?.isSettled ? this.#collect(MAX_QUEUED) : undefined;
  }

  override async onTrainingEnd(event: TrainingEndEvent): Promise<void> {
    try {
      if (event.stopReason !== "error") await this.#collect(0);
    } finally {
      await this.#unfinished.tidy();
      await this.#files.close();
      this.#queue = [];
      await this.#background?.stop();
      if (this.#env !== this.#given) await this.#env?.close();
      this.#env = undefined;
      await this.#onNewBest.end(event).finally(() => this.#afterEval.end(event));
    }
  }

  /** A mistake shows now, and not hours later at the first evaluation. */
  async #openEnv({ model, env }: TrainingStartEvent): Promise<void> {
    this.#env = isVecEnv(this.#given) ? this.#given : await makeFromRecipe(this.#given);
    if (sharesEnvs(this.#env, env)) {
      this.#env = undefined;
      throw new OptionError(
        `EvalCallback was given the env that the model trains on, whose episodes it would cut ` +
          `short. Give it another instance, or the env's id.`,
      );
    }
    checkFits(model, this.#env);
    if (!(await isConstantSum(this.#env))) return;
    emitWarning(
      "In this world one agent wins what the others lose, so a model that plays them all always " +
        'has the same mean reward. Evaluate on worlds made with { opponent: "random" }, or another player.',
      "EvalCallback",
    );
  }

  async #evaluate(event: StepEvent): Promise<boolean> {
    const result = await this.#play(event);
    return (
      !result || this.#report(event, await this.#record(event, result, () => copyOf(event.model)))
    );
  }

  /** Undefined if learn's signal cut it short. */
  async #play(event: TrainingEvent): Promise<EvaluationResult | undefined> {
    const signal = this.#signal;
    const options = { ...this.#evaluateOptions(event.model, event.numTimesteps), signal };
    return evaluatePolicy(event.model, this.#env!, options).catch(async (error) => {
      if (!signal?.aborted || error !== signal.reason) throw error;
      await this.#files.owed.set(event.numTimesteps);
      return undefined;
    });
  }

  /** Repeats an evaluation that a stop cut short. Training stopped at that step, so the model is unchanged. */
  async #repeatInterrupted(event: TrainingStartEvent): Promise<boolean> {
    const isDone = (): boolean => this.evaluations.at(-1)?.timesteps === event.numTimesteps;
    const isOwed = this.#env && !isDone() && (await this.#files.owed.isAt(event.numTimesteps));
    const goOn = !isOwed || (await this.#evaluate(emptyStep(event)));
    if (!isOwed || isDone()) await this.#files.owed.set(undefined);
    return goOn;
  }

  async #enqueue(background: BackgroundEvaluator, event: StepEvent): Promise<boolean> {
    const copy = { timesteps: event.numTimesteps, bytes: await copyOf(event.model) };
    this.#send(background, copy, event);
    await this.#unfinished.add(event.model, copy);
    return this.#collect(MAX_QUEUED);
  }

  async #resendUnfinished(background: BackgroundEvaluator, event: TrainingEvent): Promise<void> {
    this.#unfinished.folder = this.#files.ownPath("unfinished_evaluations");
    const evaluated = this.evaluations.at(-1)?.timesteps ?? 0;
    for (const copy of await this.#unfinished.of(event.model, evaluated))
      this.#send(background, copy, { ...emptyStep(event), numTimesteps: copy.timesteps });
  }

  #send(background: BackgroundEvaluator, copy: ModelCopy, event: StepEvent): void {
    const options = this.#evaluateOptions(event.model, copy.timesteps);
    const result = background.evaluate(event.model, copy.bytes, options);
    const queued = { ...copy, event, result, isSettled: false };
    const settle = (): boolean => (queued.isSettled = true);
    result.then(settle, settle);
    this.#queue.push(queued);
  }

  /** Reports finished evaluations in order, and waits until at most `keep` are unfinished. */
  async #collect(keep: number): Promise<boolean> {
    const limits = { isStopping: () => !!this.#signal?.aborted, patienceMs: STOP_PATIENCE_MS };
    let goOn = true;
    while (this.#queue.length > keep || this.#queue[0]?.isSettled) {
      const { event, timesteps, bytes, result } = this.#queue[0];
      const outcome = await waitFor("elsewhere", "A background evaluation", result, limits);
      if (outcome === GAVE_UP) break;
      this.#queue.shift();
      const evaluation = await this.#record(event, outcome, async () => bytes);
      await this.#unfinished.remove(event.model, timesteps);
      goOn = (await this.#report(event, evaluation)) && goOn;
    }
    return goOn;
  }

  #evaluateOptions(model: Model, numTimesteps: number): EvaluationJob["options"] {
    const { nEvalEpisodes = 5, stepLimit, deterministic, seed } = this.#options;
    // Tied to the timestep, so that a resumed run and a background thread meet the same starts.
    const ofThisStep = new Random(model.seed, `evaluation/${numTimesteps}`).bits();
    return { nEvalEpisodes, stepLimit, deterministic, seed: seed ?? ofThisStep };
  }

  async #record(
    step: TrainingEvent,
    result: EvaluationResult,
    serialize: () => Promise<Uint8Array>,
  ): Promise<Evaluation> {
    const evaluation = {
      timesteps: step.numTimesteps,
      loggedAt: step.model.numTimesteps,
      ...result,
    };
    log(step.logger, evaluation);
    this.#files.history.add(evaluation);
    await this.#files.bestModel?.offer(evaluation, serialize);
    return evaluation;
  }

  async #report(step: StepEvent, evaluation: Evaluation): Promise<boolean> {
    const { evaluations, sinceBest } = this.#files.history;
    const event: EvaluationEvent = {
      ...step,
      evaluation,
      evaluations,
      evaluationsSinceBest: sinceBest,
    };
    const afterBest = sinceBest > 0 || (await this.#onNewBest.trigger(event));
    return (await this.#afterEval.trigger(event)) && afterBest;
  }

  /** Resuming drops the log's rows after the checkpoint, so results that arrived later are logged again. */
  #logLateResults({ logger, numTimesteps }: TrainingStartEvent): void {
    const late = this.evaluations.filter(({ loggedAt }) => loggedAt > numTimesteps);
    for (const evaluation of late) {
      log(logger, evaluation);
      evaluation.loggedAt = numTimesteps + 1;
    }
    if (late.length > 0) this.#files.history.rewrite({ losesRows: false });
  }
}

function checkOnNewBest(callback: Callback | undefined): void {
  if (flattenCallbacks(callback).some((one) => one instanceof StopTrainingOnNoModelImprovement)) {
    throw new OptionError(
      `As callbackOnNewBest, StopTrainingOnNoModelImprovement would see only improvements, and ` +
        `never stop. Give it as callbackAfterEval.`,
    );
  }
}

/** For an evaluation that fell due in an earlier `learn`, whose step is gone. */
function emptyStep({ model, env, numTimesteps, numEpisodes, logger }: TrainingEvent): StepEvent {
  return {
    ...{ model, env, numTimesteps, numEpisodes, logger, firstEnvIndex: 0 },
    ...{ observations: new Batch(env.observationSpace, 0), actions: new Batch(env.actionSpace, 0) },
    ...{ rewards: new Float64Array(), dones: [], terminated: [], truncated: [], infos: [] },
  };
}

function copyOf(model: Model): Promise<Uint8Array> {
  return model.serialize({ replayBuffer: false });
}

function log(logger: Logger, evaluation: Evaluation): void {
  const { timesteps, meanReward, stdReward, episodeLengths, successRate } = evaluation;
  const row = {
    "eval/mean_ep_length": mean(episodeLengths),
    "eval/mean_reward": meanReward,
    "eval/std_reward": stdReward,
    ...(successRate !== undefined && { "eval/success_rate": successRate }),
  };
  logger.write(row, timesteps);
}
