import type { Agent } from "../../callbacks/model.js";
import { Batch } from "../../core/batch.js";
import { BOOLEAN, checkOption } from "../../core/check-option.js";
import { SpaceError, UsageError } from "../../core/errors.js";
import { Random } from "../../core/random.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { Policy } from "../../policies/policy.js";
import { checkKnownOptions } from "../../vec-env/known-options.js";
import type { RandomStreams } from "../training/random-streams.js";
import type { ActionMask } from "./action-masks.js";
import { observationsFit } from "./observation-fit.js";
import type { Predictor } from "./predictor.js";

export interface PredictOptions {
  /** Takes the most likely action rather than a sample. */
  deterministic?: boolean;
  /** What the last call returned. A policy without memory ignores it. */
  state?: unknown;
  /** Whether an episode starts here. Defaults to a Batch's own `episodeStarts`. */
  episodeStart?: boolean | ArrayLike<boolean>;
  /** Defaults to a Batch's own `actionMasks`. */
  actionMask?: ActionMask;
}

export interface Prediction<Action> {
  action: Action;
  /** For the next call. It is null for a policy without memory. */
  state: null;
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

const PREDICT_OPTIONS = ["deterministic", "state", "episodeStart", "actionMask"];

/** A model's `predict` and `agent`: from what callers give to what a Predictor takes, and back. */
export class Player {
  readonly #setup: PlayerSetup;
  readonly #random: Random;
  readonly #observation: Batch;
  readonly #action: Batch;
  /** The space of the last Batch, which has been checked. */
  #acceptedSpace: Space;
  #agents = 0;

  constructor(setup: PlayerSetup) {
    this.#setup = setup;
    this.#random = setup.random.get("predict");
    this.#observation = new Batch(setup.policy.observationSpace, 1);
    this.#action = new Batch(setup.policy.actionSpace, 1);
    this.#acceptedSpace = setup.policy.observationSpace;
  }

  predict(given: unknown, options: PredictOptions): Prediction<Batch | SpaceValue> {
    checkKnownOptions("predict", options, PREDICT_OPTIONS);
    const { deterministic = false, actionMask } = options;
    checkOption("predict", "deterministic", deterministic, BOOLEAN);
    const input = this.#setup.preprocessing().apply(given);
    const action = this.#act(input, actionMask, deterministic ? undefined : this.#random);
    return { action, state: null };
  }

  agent(options: AgentOptions): Agent {
    checkKnownOptions("agent", options, ["deterministic", "seed"]);
    const { deterministic = false, seed } = options;
    checkOption("agent", "deterministic", deterministic, BOOLEAN);
    const random =
      seed === undefined
        ? new Random(this.#setup.random.seed, `agent ${this.#agents++}`)
        : new Random(seed, "agent");

    let preprocessing = this.#setup.preprocessing();
    let stream = preprocessing.stream();
    const act = (given: unknown, actionMask?: ActionMask): Batch | SpaceValue => {
      if (preprocessing.normalizer !== this.#setup.preprocessing().normalizer) {
        // The model has moved to an env with a normaliser of its own.
        preprocessing = this.#setup.preprocessing();
        stream = preprocessing.stream();
      }
      return this.#act(stream.next(given), actionMask, deterministic ? undefined : random);
    };
    return { act: act as Agent["act"], reset: () => stream.reset() };
  }

  /** `input` is one observation or a Batch, as the network sees it. */
  #act(input: unknown, actionMask: ActionMask | undefined, random?: Random): Batch | SpaceValue {
    const predictor = this.#setup.predictor();
    const { observationSpace, actionSpace } = this.#setup.policy;
    if (input instanceof Batch) {
      const observations = this.#accept(input as Batch);
      const actions = new Batch(actionSpace, observations.size);
      const masks = this.#required(actionMask ?? observations.actionMasks);
      predictor.predict(observations, masks, random, actions);
      return actions;
    }
    observationSpace.write(input, this.#observation.columns, 0);
    predictor.predict(this.#observation, this.#required(actionMask), random, this.#action);
    return actionSpace.read(this.#action.columns, 0);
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
