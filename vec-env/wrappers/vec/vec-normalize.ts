import { Batch, SpaceError, UsageError } from "../../../core/index.js";
import type { Serializable, Space, SpaceValue } from "../../../core/index.js";
import * as option from "../../../core/options/index.js";
import { sameLayout } from "../../../core/transforms/leaves.js";
import {
  NORMALIZE_DEFAULTS,
  Normalizer,
  checkHasEffect,
} from "../../../core/transforms/normalizer.js";
import type { NormalizeOptions, Statistics } from "../../../core/transforms/normalizer.js";
import type { RunningMeanStd } from "../../../core/transforms/running-mean-std.js";
import { checkRewards } from "../../stepping/env-results.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import {
  actingRows,
  countAgents,
  countObservations,
  countStep,
  readReturns,
} from "./step-statistics.js";
import { VecEnvWrapper, stoodStill } from "./vec-env-wrapper.js";

/** The options of `VecNormalize`. */
export type VecNormalizeOptions = NormalizeOptions;

/** A step of all envs in their own units. Read the arrays, but do not change them. */
export interface RawStep {
  /** Those that the actions answered. */
  readonly observations: Batch | undefined;
  readonly rewards: readonly number[];
  /** What `step` gave in their place. */
  readonly normalizedRewards: readonly number[];
  /** The normaliser whose statistics have taken it in, if one has. */
  readonly countedBy: Normalizer | undefined;
}

type SavedState = { statistics: Statistics; returns: Float64Array };

/**
 * Normalises observations by their running mean and variance, and rewards by the running standard
 * deviation of the discounted return. A model trained under it keeps the statistics.
 */
export class VecNormalize extends VecEnvWrapper {
  /** Each env's discounted return so far. */
  readonly returns: Float64Array;
  /** Set during an evaluation: nothing is learned, and rewards stay raw. */
  isEvaluating = false;
  #normalizer: Normalizer;
  /** A model has put in its statistics, which may have been fed since its envs' state was saved. */
  #hasNewerStatistics = false;
  #lastObservations: Batch | undefined;
  #lastStep: RawStep | undefined;
  /** An array of doubles is copied far faster than a typed array is made. */
  readonly #blank = Array.from({ length: this.numEnvs }, () => NaN);
  /** Shared with the last observations, so that a transition that is stored later finds its step. */
  #answer: { step?: RawStep } = {};

  constructor(venv: VecEnv, options: VecNormalizeOptions = {}) {
    super(venv);
    option.checkKnownOptions("VecNormalize", options, Object.keys(NORMALIZE_DEFAULTS));
    if (options.epsilon === null)
      option.checkOption("VecNormalize", "epsilon", null, option.POSITIVE);
    this.#normalizer = new Normalizer(venv.observationSpace, options);
    checkHasEffect("VecNormalize", options);
    this.observationSpace = this.normalizer.outputSpace;
    this.returns = new Float64Array(this.numEnvs);
  }

  /** The settings and the statistics. A model that takes over this env puts its own here. */
  get normalizer(): Normalizer {
    return this.#normalizer;
  }

  set normalizer(normalizer: Normalizer) {
    this.#normalizer = normalizer;
    this.#hasNewerStatistics = true;
    this.observationSpace = normalizer.outputSpace;
  }

  /** Whether the statistics still learn. */
  get training(): boolean {
    return this.normalizer.options.training;
  }

  set training(training: boolean) {
    option.checkOption("VecNormalize", "training", training, option.BOOLEAN);
    this.normalizer.options.training = training;
  }

  get normReward(): boolean {
    return this.normalizer.options.normReward;
  }

  set normReward(normReward: boolean) {
    option.checkOption("VecNormalize", "normReward", normReward, option.BOOLEAN);
    this.normalizer.options.normReward = normReward;
  }

  /** The statistics of a Box observation. For a Dict or Tuple, see `obsRmsOf`. */
  get obsRms(): RunningMeanStd {
    return this.obsRmsOf("");
  }

  /** The statistics of the discounted returns. */
  get retRms(): RunningMeanStd {
    return this.normalizer.retRms;
  }

  /** The statistics of one part of a Dict or Tuple. Join nested keys with dots. */
  obsRmsOf(key: string): RunningMeanStd {
    const { leafRms, inputSpace } = this.normalizer;
    const rms = leafRms[inputSpace.leaves.findIndex(({ path }) => path === key)];
    if (rms) return rms;
    const paths = inputSpace.leaves.filter((_, leaf) => leafRms[leaf]).map(({ path }) => path);
    const calls = paths.map((path) => (path ? `obsRmsOf("${path}")` : "obsRms")).join(", ");
    throw new UsageError(
      `VecNormalize has no such statistics. It has ${calls || "none of observations"}.`,
    );
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const raw = await this.venv.reset(options);
    const indices = options?.indices;
    if (this.#isLearning) countObservations(this.normalizer, raw, indices ?? actingRows(raw));
    for (const index of indices ?? this.returns.keys()) this.returns[index] = 0;
    return this.#observe(raw);
  }

  override step(actions: VecActions): Promise<VecStepResult> {
    return this.venv.step(actions).then(this.#afterStep);
  }

  /** The last observations, before normalising. */
  getOriginalObs(): Batch {
    if (this.#lastObservations) return this.#lastObservations;
    throw new UsageError("getOriginalObs() was called before reset(). Await that first.");
  }

  /** The last rewards, before normalising. */
  getOriginalReward(): Float64Array {
    return this.#lastStep
      ? Float64Array.from(this.#lastStep.rewards)
      : new Float64Array(this.numEnvs);
  }

  /** The last step, before normalising, for a model that is handed its transitions. */
  get lastStep(): RawStep | undefined {
    return this.#lastStep;
  }

  /** Normalises with the present statistics, without learning. */
  normalizeObs(observations: Batch): Batch;
  normalizeObs(observation: unknown): SpaceValue;
  normalizeObs(given: unknown): Batch | SpaceValue {
    const out = this.#normalize(asBatch(given, this.normalizer.inputSpace));
    return given instanceof Batch ? out : out.at(0);
  }

  unnormalizeObs(observations: Batch): Batch;
  unnormalizeObs(observation: unknown): SpaceValue;
  unnormalizeObs(given: unknown): Batch | SpaceValue {
    const out = this.normalizer.unnormalize(asBatch(given, this.observationSpace));
    return given instanceof Batch ? out : out.at(0);
  }

  normalizeReward(reward: number): number {
    return this.normalizer.normalizeReward(reward);
  }

  unnormalizeReward(reward: number): number {
    return this.normalizer.unnormalizeReward(reward);
  }

  protected override getOwnState(): Serializable {
    this.#hasNewerStatistics = false;
    return { statistics: this.normalizer.getStatistics(), returns: this.returns.slice() };
  }

  protected override setOwnState(state: Serializable, raw: Batch): Batch {
    const returns = readReturns(this, state);
    const { statistics } = state as SavedState;
    if (!this.#hasNewerStatistics) this.normalizer.setStatistics(statistics);
    this.#hasNewerStatistics = false;
    this.returns.set(returns);
    return this.#observe(raw);
  }

  get #isLearning(): boolean {
    return this.training && !this.isEvaluating;
  }

  readonly #afterStep = (result: VecStepResult): VecStepResult => {
    const { observations, rewards, dones, infos } = result;
    checkRewards(rewards);
    if (this.#isLearning && observations.acting) {
      countAgents(this.normalizer, observations, result, this.returns);
    } else if (this.#isLearning) {
      const moved = this.autoReset
        ? undefined
        : [...dones.keys()].filter((i) => !stoodStill(result, i));
      countStep(this.normalizer, observations, rewards, this.returns, moved);
    }
    const step = {
      observations: this.#lastObservations,
      rewards: this.#blank.slice(),
      normalizedRewards: this.#blank.slice(),
      countedBy: this.#isLearning ? this.normalizer : undefined,
    };
    this.#lastStep = this.#answer.step = step;
    for (let i = 0; i < rewards.length; i++) {
      step.rewards[i] = rewards[i];
      if (!this.isEvaluating) rewards[i] = this.normalizer.normalizeReward(rewards[i]);
      step.normalizedRewards[i] = rewards[i];
      if (!dones[i]) continue;
      this.returns[i] = 0;
      const terminal = infos[i].terminalObservation;
      if (terminal !== undefined) infos[i].terminalObservation = this.normalizeObs(terminal);
    }
    result.observations = this.#observe(observations);
    return result;
  };

  #observe(raw: Batch): Batch {
    this.#lastObservations = raw;
    this.#answer = {};
    return this.#normalize(raw, this.#isLearning ? this.normalizer : undefined, this.#answer);
  }

  #normalize(raw: Batch, countedBy?: Normalizer, answer?: { step?: RawStep }): Batch {
    if (!this.normalizer.options.normObs) return raw;
    const out = this.normalizer.normalize(raw).standFor(raw);
    out.origin = {
      frames: raw.origin?.frames ?? raw,
      raw,
      depths: raw.origin?.depths,
      countedBy,
      answer,
    };
    return out;
  }
}

function asBatch(given: unknown, space: Space): Batch {
  if (!(given instanceof Batch)) return Batch.from(space, [given]);
  const batch = given as Batch;
  if (sameLayout(batch.space, space)) return batch;
  throw new SpaceError(
    `VecNormalize was given observations from ${batch.space.toString()} but needs ${space.toString()}.`,
  );
}
