import { Batch, UsageError, isList, originOf, type Serializable } from "../../../core/index.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { checkRewards } from "../../stepping/env-results.js";
import type { VecActions, VecEnv, VecInfo, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { packState, unpackState } from "../wrapper-state.js";
import {
  actingRows,
  countAgents,
  countObservations,
  countStep,
  readReturns,
} from "./step-statistics.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

/** A normalised step, and the one that it was made from. */
interface NormalizedStep extends VecStepResult {
  given: VecStepResult;
}

type WritableOrigin = { frames: Batch; raw: Batch; depths: Int32Array | undefined };

const VIEWS = new WeakMap<Preprocessing, NormalizedView>();

/** `env` as a model learns from it. While both stay the same, so does the result. */
export function learningView(env: VecEnv, preprocessing: Preprocessing): VecEnv {
  if (!preprocessing.isOwn) return env;
  if (VIEWS.get(preprocessing)?.venv !== env) {
    VIEWS.set(preprocessing, new NormalizedView(env, preprocessing));
  }
  return VIEWS.get(preprocessing)!;
}

/** The inverse of `learningView`. */
export function givenEnv(env: VecEnv): VecEnv {
  return env instanceof NormalizedView ? env.venv : env;
}

/** A step of a `learningView` as its env gave it. */
export function givenStep(result: VecStepResult): VecStepResult {
  return (result as Partial<NormalizedStep>).given ?? result;
}

/**
 * An env under a model's own normaliser. Only training holds it, so the env and its results stay as
 * their owner knows them. A step's result holds until the end of the next step.
 */
class NormalizedView extends VecEnvWrapper {
  readonly #preprocessing: Preprocessing;
  readonly #normalizer: Normalizer;
  /** Each env's discounted return so far. */
  readonly #returns = new Float64Array(this.numEnvs);
  /** They take turns. */
  readonly #steps: NormalizedStep[];
  #turn = 0;
  /** The last observation of an episode. */
  #lastRaw: Batch | undefined;
  #lastNormalized: Batch | undefined;

  constructor(env: VecEnv, preprocessing: Preprocessing) {
    super(env);
    this.#preprocessing = preprocessing;
    this.#normalizer = preprocessing.normalizer!;
    this.observationSpace = preprocessing.outputSpace;
    this.#steps = [this.#emptyStep(), this.#emptyStep()];
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const raw = await this.venv.reset(options);
    if (this.#normalizer.options.training)
      countObservations(this.#normalizer, this.#frames(raw), actingRows(raw));
    this.#returns.fill(0);
    return this.#observe(raw);
  }

  override step(actions: VecActions): Promise<VecStepResult> {
    return this.venv.step(actions).then(this.#afterStep);
  }

  /** The statistics are the model's to save. They may have moved on since the last observations. */
  override async getState(): Promise<Serializable> {
    const inner = await this.venv.getState();
    const { columns } = this.#steps[this.#turn].observations;
    const seen = this.#normalizer.leafRms.map((rms, leaf) => (rms ? columns[leaf].slice() : null));
    return inner && packState(this, { returns: this.#returns.slice(), seen }, inner);
  }

  override async setState(state: Serializable): Promise<Batch> {
    const { own, inner } = unpackState(this, state);
    this.#returns.set(readReturns(this, own));
    const observations = this.#observe(await this.venv.setState(inner));
    this.#normalizer.leafRms.forEach((rms, leaf) => {
      const column = observations.columns[leaf];
      const seen = (own as { seen?: ArrayLike<number>[] }).seen?.[leaf];
      if (rms && isList(seen) && seen.length === column.length) column.set(seen);
      else if (rms) throw new UsageError("The saved state lacks the envs' last observations.");
    });
    return observations;
  }

  readonly #afterStep = (given: VecStepResult): VecStepResult => {
    const normalizer = this.#normalizer;
    const { rewards, dones, infos } = given;
    checkRewards(rewards);
    if (normalizer.options.training) {
      const frames = this.#frames(given.observations);
      if (given.observations.acting) countAgents(normalizer, frames, given, this.#returns);
      else countStep(normalizer, frames, rewards, this.#returns);
    }
    this.#observe(given.observations);
    const step = this.#steps[this.#turn];
    step.given = given;
    step.dones = dones;
    step.terminated = given.terminated;
    step.truncated = given.truncated;
    for (let env = 0; env < rewards.length; env++) {
      step.rewards[env] = normalizer.normalizeReward(rewards[env]);
      step.infos[env] = dones[env] ? this.#lastInfo(infos[env]) : infos[env];
      if (dones[env]) this.#returns[env] = 0;
    }
    return step;
  };

  #frames(stacks: Batch): Batch {
    return this.#normalizer.options.normObs ? this.#preprocessing.normalizerInput(stacks) : stacks;
  }

  /** Begins the next turn. */
  #observe(raw: Batch): Batch {
    const step = this.#steps[(this.#turn ^= 1)];
    if (!this.#normalizer.options.normObs) return (step.observations = raw);
    const origin = step.observations.origin as WritableOrigin;
    origin.frames = origin.raw = raw;
    origin.depths = raw.origin?.depths;
    return this.#preprocessing.normalize(raw, step.observations).standFor(raw);
  }

  #lastInfo(info: VecInfo): VecInfo {
    const last = info.terminalObservation;
    if (last === undefined || !this.#normalizer.options.normObs) return info;
    const { inputSpace, outputSpace } = this.#preprocessing;
    const raw = (this.#lastRaw ??= new Batch(inputSpace, 1));
    const normalized = (this.#lastNormalized ??= new Batch(outputSpace, 1));
    inputSpace.write(last, raw.columns, 0);
    this.#preprocessing.normalize(raw, normalized, originOf(last)?.depths);
    return { ...info, terminalObservation: outputSpace.read(normalized.columns, 0) };
  }

  #emptyStep(): NormalizedStep {
    const { numEnvs } = this;
    const rows = this.#normalizer.options.normObs ? numEnvs : 0;
    const observations = new Batch(this.observationSpace, rows);
    observations.origin = { frames: observations, raw: observations, depths: undefined };
    const flags = { dones: [], terminated: [], truncated: [] };
    const step = { observations, rewards: new Float64Array(numEnvs), infos: [], ...flags };
    return { ...step, given: step };
  }
}
