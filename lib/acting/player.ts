import type { Agent } from "../../callbacks/model.js";
import { Batch } from "../../core/batch.js";
import { BOOLEAN, checkOption } from "../../core/check-option.js";
import { SpaceError, UsageError } from "../../core/errors.js";
import { Random } from "../../core/random.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";
import { sameLayout } from "../../core/transforms/leaves.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { Policy } from "../../policies/policy.js";
import { checkKnownOptions } from "../../vec-env/known-options.js";
import type { RandomStreams } from "../training/random-streams.js";
import type { ActionMask } from "./action-masks.js";
import { readState } from "./given-state.js";
import type { RecurrentState } from "./given-state.js";
import { toInspection } from "./inspection.js";
import type { Inspection } from "./inspection.js";
import { NoiseSource } from "./noise-source.js";
import { observationsFit } from "./observation-fit.js";
import type { Predictor, Query } from "./predictor.js";

export interface InspectOptions {
  /**
   * What the last call returned, or null at the start of an episode. A recurrent model needs it,
   * and any other ignores it.
   */
  state?: ArrayLike<number> | null;
  /** Whether an episode starts here. Defaults to a Batch's own `episodeStarts`. */
  episodeStart?: boolean | ArrayLike<boolean | number>;
  /** Defaults to a Batch's own `actionMasks`. */
  actionMask?: ActionMask;
}

export interface PredictOptions extends InspectOptions {
  /** Takes the most likely action rather than a sample. */
  deterministic?: boolean;
}

export interface Prediction<Action> {
  action: Action;
  /** For the next call. It is null for a policy without memory. */
  state: RecurrentState | null;
}

export interface AgentOptions {
  /** Takes the most likely actions rather than samples. */
  deterministic?: boolean;
  /** Makes the agent's samples repeatable, whatever other agents there have been. */
  seed?: number;
}

/** The parts of a model that playing needs. Those behind functions can change. */
export interface PlayerSetup {
  readonly policy: Policy;
  readonly random: RandomStreams;
  predictor(): Predictor;
  preprocessing(): Preprocessing;
  usesMasks(): boolean;
}

const INSPECT_OPTIONS = ["state", "episodeStart", "actionMask"];
const PREDICT_OPTIONS = ["deterministic", ...INSPECT_OPTIONS];

/** A model's `predict`, `inspect` and `agent`: between what callers give and a Predictor takes. */
export class Player {
  readonly #setup: PlayerSetup;
  readonly #noise: NoiseSource;
  readonly #observation: Batch;
  readonly #action: Batch;
  /** The space of the last Batch, which has been checked. */
  #acceptedSpace: Space;
  #agents = 0;

  constructor(setup: PlayerSetup) {
    this.#setup = setup;
    this.#noise = new NoiseSource(setup.policy.noise, setup.random.get("predict"));
    this.#observation = new Batch(setup.policy.observationSpace, 1);
    this.#action = new Batch(setup.policy.actionSpace, 1);
    this.#acceptedSpace = setup.policy.observationSpace;
  }

  predict(given: unknown, options: PredictOptions): Prediction<Batch | SpaceValue> {
    checkKnownOptions("predict", options, PREDICT_OPTIONS);
    const { deterministic = false } = options;
    checkOption("predict", "deterministic", deterministic, BOOLEAN);
    const query = this.#stackedQuery(given, options);
    const action = this.#act(query, deterministic ? undefined : this.#noise);
    return { action, state: query.state };
  }

  inspect(given: unknown, options: InspectOptions): Inspection<number | Float32Array> {
    checkKnownOptions("inspect", options, INSPECT_OPTIONS);
    const query = this.#stackedQuery(given, options);
    const readings = this.#setup.predictor().read(query);
    return toInspection(readings, query.state, given instanceof Batch);
  }

  resetNoise(): void {
    this.#noise.reset();
  }

  agent(options: AgentOptions): Agent {
    checkKnownOptions("agent", options, ["deterministic", "seed"]);
    const { deterministic = false, seed } = options;
    checkOption("agent", "deterministic", deterministic, BOOLEAN);
    const random =
      seed === undefined
        ? new Random(this.#setup.random.seed, `agent ${this.#agents++}`)
        : new Random(seed, "agent");
    const noise = new NoiseSource(this.#setup.policy.noise, random);

    let preprocessing = this.#setup.preprocessing();
    let stream = preprocessing.stream();
    let state: RecurrentState | null = null;
    const act = (given: unknown, actionMask?: ActionMask): Batch | SpaceValue => {
      if (preprocessing.normalizer !== this.#setup.preprocessing().normalizer) {
        // The model has moved to an env with a normaliser of its own.
        preprocessing = this.#setup.preprocessing();
        stream = preprocessing.stream();
      }
      if (state && !this.#goesOn(state, given)) state = null;
      if (given instanceof Batch && given.episodeStarts) noise.reset(given.episodeStarts);
      const episodeStart = state ? undefined : true;
      const query = this.#query(stream.next(given), { state, episodeStart, actionMask });
      const action = this.#act(query, deterministic ? undefined : noise);
      state = query.state;
      return action;
    };
    const reset = (): void => {
      stream.reset();
      noise.reset();
      state = null;
    };
    return { act: act as Agent["act"], reset };
  }

  /** Whether an agent's state is that of the envs now given. Others must all begin episodes. */
  #goesOn(state: RecurrentState, given: unknown): boolean {
    const before = state.length / this.#setup.policy.stateSize;
    const batch = given instanceof Batch ? given : undefined;
    const now = batch?.size ?? 1;
    if (now === before || batch?.episodeStarts?.every(Boolean)) return now === before;
    throw new UsageError(
      `This agent remembers the episodes of ${before} envs, but was given ${now} observations. ` +
        `Call agent.reset() first, or make an agent for each group of envs.`,
    );
  }

  /** `given` is one observation or a Batch, with any frames already stacked. */
  #stackedQuery(given: unknown, options: InspectOptions): Query {
    const preprocessing = this.#setup.preprocessing();
    try {
      return this.#query(preprocessing.apply(given), options);
    } catch (cause) {
      const { stack, rawSpace } = preprocessing;
      const isFrame =
        given instanceof Batch
          ? sameLayout((given as Batch).space, rawSpace)
          : rawSpace.contains(given);
      if (!stack || stack.nStack === 1 || !isFrame) throw cause;
      throw new SpaceError(
        `This model sees ${stack.nStack} stacked frames, but was given one. Play with ` +
          `model.agent(), which stacks them itself, or wrap the env in VecFrameStack.`,
        { cause },
      );
    }
  }

  /** `input` is one observation or a Batch, as the network sees it. */
  #query(input: unknown, { state, episodeStart, actionMask }: InspectOptions): Query {
    const { observationSpace, stateSize } = this.#setup.policy;
    const observations = input instanceof Batch ? this.#accept(input as Batch) : this.#observation;
    if (observations !== input) observationSpace.write(input, observations.columns, 0);
    const starts = episodeStart ?? observations.episodeStarts;
    return {
      observations,
      actionMask: this.#required(actionMask ?? observations.actionMasks),
      state: stateSize > 0 ? readState(state, starts, observations.size, stateSize) : null,
    };
  }

  #act(query: Query, noise: NoiseSource | undefined): Batch | SpaceValue {
    const { actionSpace } = this.#setup.policy;
    const isSingle = query.observations === this.#observation;
    const actions = isSingle ? this.#action : new Batch(actionSpace, query.observations.size);
    this.#setup.predictor().predict(query, noise, actions);
    return isSingle ? actionSpace.read(actions.columns, 0) : actions;
  }

  #accept(observations: Batch): Batch {
    const { observationSpace } = this.#setup.policy;
    const { space } = observations;
    if (space !== this.#acceptedSpace && !observationsFit(space, observationSpace)) {
      throw new SpaceError(
        `The observations are from ${space.toString()}, but the model needs ` +
          `${observationSpace.toString()}. Use the env, and the wrappers, that it was trained on.`,
      );
    }
    this.#acceptedSpace = space;
    return observations;
  }

  #required(actionMask: ActionMask | undefined): ActionMask | undefined {
    if (actionMask !== undefined || !this.#setup.usesMasks()) return actionMask;
    throw new UsageError(
      "This model was trained with action masks, so without one it may pick a forbidden action. " +
        "Call predict(observation, { actionMask }) or agent.act(observation, actionMask).",
    );
  }
}
