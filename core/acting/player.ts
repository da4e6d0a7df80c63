import { Batch } from "../batch.js";
import {
  BOOLEAN,
  checkKnownOptions,
  checkOption,
  checkOptions,
  integer,
} from "../options/index.js";
import { SpaceError, UsageError } from "../errors.js";
import { Random } from "../random.js";
import { MAX_SIMULATIONS } from "../search/search.js";
import { searchingAgent } from "../search/searching-agent.js";
import type { Space, SpaceValue } from "../spaces/index.js";
import { sameLayout } from "../transforms/leaves.js";
import type { Preprocessing } from "../transforms/preprocessing.js";
import { MaskReader, missingMask, type ActionMask } from "./action-masks.js";
import type { Agent, AgentOptions, Crowd, CrowdOptions, Decision, ModelAgent } from "./agent.js";
import { CHOICE_OPTIONS, Chooser } from "./chooser.js";
import { createCrowd } from "./crowd.js";
import { checkFinite } from "./finite-observations.js";
import { readState, type RecurrentState } from "./given-state.js";
import { NoiseSource } from "./noise-source.js";
import type { Noise } from "./noise.js";
import { observationsFit } from "./observation-fit.js";
import { chooseActions, type Actor, type Query } from "./passes.js";
import type { Wrapping } from "./wrapping.js";

export type { Agent, AgentOptions };

/** The options of `model.inspect`. */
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

/** The options of `model.predict`. */
export interface PredictOptions extends InspectOptions {
  /** Takes the most likely action rather than a sample. */
  deterministic?: boolean;
}

/** What `model.predict` returns. */
export interface Prediction<Action> {
  action: Action;
  /** For the next call. It is null for a policy without memory. */
  state: RecurrentState | null;
}

/** What playing needs beside a network's programs. The parts behind functions can change. */
export interface Playing {
  readonly policy: {
    /** As the network sees it. */
    readonly observationSpace: Space;
    readonly actionSpace: Space;
    readonly noise: Noise;
    readonly stateSize: number;
  };
  preprocessing(): Preprocessing;
  usesMasks(): boolean;
  /** The discount of its values, which a search must share. */
  gamma(): number;
  /** A model's, if it knows them. An exported agent has settled what to do about them. */
  wrapping?(): Wrapping | undefined;
}

export interface PlayerSetup extends Playing {
  readonly random: { readonly seed: number; get(stream: "predict"): Random };
  actor(): Actor;
}

export const INSPECT_OPTIONS = ["state", "episodeStart", "actionMask"];
const SIMULATIONS = integer({ minimum: 0, maximum: MAX_SIMULATIONS });
const PREDICT_OPTIONS = ["deterministic", ...INSPECT_OPTIONS];

/** `predict` and `agent`, of a model and of an exported one: between what callers give and programs take. */
export class Player {
  readonly #setup: PlayerSetup;
  readonly #noise: NoiseSource;
  readonly #observation: Batch;
  readonly #action: Batch;
  /** The space of the last Batch, which has been checked. */
  #acceptedSpace: Space;
  #masks: MaskReader | undefined;
  #agents = 0;

  constructor(setup: PlayerSetup) {
    this.#setup = setup;
    this.#noise = new NoiseSource(setup.policy.noise, setup.random.get("predict"));
    this.#observation = new Batch(setup.policy.observationSpace, 1);
    this.#action = new Batch(setup.policy.actionSpace, 1);
    this.#acceptedSpace = setup.policy.observationSpace;
  }

  predict(given: unknown, options: PredictOptions): Prediction<Batch | SpaceValue> {
    // In two steps, since `checkOptions` would add a third to the time of a small network.
    checkKnownOptions("predict", options, PREDICT_OPTIONS);
    const { deterministic = false } = options;
    checkOption("predict", "deterministic", deterministic, BOOLEAN);
    const query = this.stackedQuery(given, options);
    const action = this.#act(query, deterministic ? undefined : this.#noise);
    return { action, state: query.state };
  }

  resetNoise(): void {
    this.#noise.reset();
  }

  agent(options: AgentOptions): ModelAgent {
    const chooser = this.#chooser("agent", options, { simulations: SIMULATIONS });
    if (options.simulations) {
      const temperature = chooser.temperature ?? (options.deterministic === false ? 1 : 0);
      return searchingAgent(this.#setup, chooser, options.simulations, temperature);
    }
    const { noise } = chooser;
    let preprocessing = this.#setup.preprocessing();
    let stream = preprocessing.stream();
    let state: RecurrentState | null = null;
    const observe = (given: unknown, actionMask?: ActionMask): Query => {
      if (preprocessing.normalizer !== this.#setup.preprocessing().normalizer) {
        // The model has moved to an env with a normaliser of its own.
        preprocessing = this.#setup.preprocessing();
        stream = preprocessing.stream();
      }
      // Before the frame is stacked, so that a refused call can be made again.
      const masks = this.#readMasks(given, actionMask);
      if (state && !this.#goesOn(state, given)) state = null;
      if (given instanceof Batch && given.episodeStarts) noise.reset(given.episodeStarts);
      const episodeStart = state ? undefined : true;
      const query = this.#query(stream.next(given), masks, { state, episodeStart });
      state = query.state;
      return query;
    };
    const act = (given: unknown, actionMask?: ActionMask): Batch | SpaceValue =>
      chooser.choose(observe(given, actionMask), given instanceof Batch);
    const decide = (given: unknown, actionMask?: ActionMask): Decision<unknown, unknown> => {
      const query = observe(given, actionMask);
      const judgement = chooser.judge(query);
      const { probabilities, values } = judgement;
      const isBatch = given instanceof Batch;
      const action = chooser.choose(query, isBatch, judgement);
      return { action, probabilities, value: isBatch ? values : values?.[0] };
    };
    const reset = (): void => {
      stream.reset();
      noise.reset();
      state = null;
    };
    return { act, decide, reset } as ModelAgent;
  }

  crowd(options: CrowdOptions): Crowd {
    return createCrowd(this.#setup, this.#chooser("crowd", options));
  }

  /** `given` is one observation or a Batch, with any frames already stacked. */
  stackedQuery(given: unknown, options: InspectOptions): Query {
    const preprocessing = this.#setup.preprocessing();
    try {
      const input = preprocessing.apply(given);
      return this.#query(input, this.#readMasks(input, options.actionMask), options);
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

  #chooser(owner: string, options: CrowdOptions, more?: object): Chooser {
    const wrapped = this.#setup.wrapping && { wrapped: BOOLEAN };
    checkOptions<object>(owner, options, { ...CHOICE_OPTIONS, ...more, ...wrapped });
    const random =
      options.seed === undefined
        ? new Random(this.#setup.random.seed, `agent ${this.#agents++}`)
        : new Random(options.seed, "agent");
    return new Chooser(this.#setup, options, random);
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

  /** `input` is one observation or a Batch, as the network sees it. */
  #query(input: unknown, masks: Query["masks"], { state, episodeStart }: InspectOptions): Query {
    const { observationSpace, stateSize } = this.#setup.policy;
    const observations = input instanceof Batch ? this.#accept(input as Batch) : this.#observation;
    if (observations !== input) observationSpace.write(input, observations.columns, 0);
    const { episodeStarts, acting } = observations;
    // A row that is not acting has nothing to forget yet.
    const own = acting && !state ? episodeStarts?.map((is, i) => is || !acting[i]) : episodeStarts;
    const starts = episodeStart ?? own;
    const copy = stateSize > 0 ? readState(state, starts, observations.size, stateSize) : null;
    checkFinite(observations);
    return { observations, masks, state: copy };
  }

  #act(query: Query, noise: NoiseSource | undefined): Batch | SpaceValue {
    const { actionSpace } = this.#setup.policy;
    const isSingle = query.observations === this.#observation;
    const actions = isSingle ? this.#action : new Batch(actionSpace, query.observations.size);
    chooseActions(this.#setup.actor(), query, noise, actions);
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

  #readMasks(observations: unknown, given: ActionMask | undefined): Query["masks"] {
    const batch = observations instanceof Batch ? observations : undefined;
    const mask = given ?? batch?.actionMasks;
    if (mask !== undefined) {
      this.#masks ??= new MaskReader(this.#setup.policy.actionSpace);
      return this.#masks.read(mask, batch?.size ?? 1);
    }
    if (!this.#setup.usesMasks()) return undefined;
    throw missingMask("predict(observation, { actionMask }) or agent.act(observation, actionMask)");
  }
}
