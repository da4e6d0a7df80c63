import type { StopReason } from "../../callbacks/events.js";
import type { Logger } from "../../callbacks/logging/logger.js";
import type { Agent, Model, Parameters, SaveOptions } from "../../callbacks/model.js";
import type { LearnOptions } from "../../callbacks/session.js";
import { Batch } from "../../core/batch.js";
import {
  BOOLEAN,
  NAMES,
  checkKnownOptions,
  checkOption,
  type OptionSchema,
} from "../../core/options/index.js";
import { CheckpointError } from "../../core/errors.js";
import type { Serializable } from "../../core/serializable.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";
import type { PolicyName } from "../../policies/actor-critic.js";
import type { Policy } from "../../policies/policy.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { toInspection } from "../acting/inspection.js";
import type { Inspection } from "../acting/inspection.js";
import { INSPECT_OPTIONS } from "../../core/acting/player.js";
import type {
  AgentOptions,
  InspectOptions,
  Playing,
  PredictOptions,
  Prediction,
} from "../../core/acting/player.js";
import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import type { ExpertDataset, PretrainOptions, PretrainResult } from "../imitation/index.js";
import { pretrain } from "../imitation/pretrain.js";
import type { GivenParameters } from "../parameters/parameter-store.js";
import { serializeCheckpoint, writeCheckpoint } from "../storage/index.js";
import type { TrainerSetup } from "../training/trainer.js";
import type { Algorithm } from "./algorithm.js";
import { readOnlyView, refuseAssignments } from "./assignments.js";
import type { PolicySource } from "./custom/given-code.js";
import { restoreModel } from "./loading.js";
import type { LoadOptions, ModelClass } from "./loading.js";
import type { EnvLike } from "./model-env.js";
import { ModelCore } from "./model-core.js";
import type { ModelExtensions } from "./model-core.js";
import type { ModelOptions } from "./model-options.js";
import { copyParameters, takeParameters } from "./parameter-units.js";
import { policyGraph } from "./policy-graph.js";
import type { PolicyGraphOptions } from "./policy-graph.js";
import { SavedModel } from "./saved-model.js";
import type { ModelSource } from "./saved-model.js";

const NO_OPTIONS = {};

/** What all algorithms have in common. A subclass adds only its static `definition`. */
export abstract class BaseModel<
  Options extends ModelOptions = ModelOptions,
  Given = Record<string, unknown>,
  GivenEnv = EnvLike,
> implements Model {
  declare static readonly definition: unknown;
  readonly policyName: PolicyName | "CustomPolicy";
  /** What playing needs beside the network, for exporters. */
  readonly playing: Playing;
  readonly #core: ModelCore<Options>;
  readonly #algorithm: Algorithm<Options>;

  static {
    refuseAssignments(this);
  }

  constructor(policy: PolicySource, env: GivenEnv, options?: Given) {
    this.#algorithm = new.target.definition as Algorithm<Options>;
    const extensions: ModelExtensions<Options> = {
      trainerSetup: (setup) => this.trainerSetup(setup),
      ownState: (withReplayBuffer) => this.ownState?.(withReplayBuffer),
    };
    this.#core = new ModelCore(this, this.#algorithm, extensions, { policy, env, options });
    this.policyName = this.#core.parts.policyName;
    this.playing = this.#core.playing;
  }

  /** The JSON Schema of the algorithm's options. */
  static get optionSchema(): OptionSchema {
    return (this.definition as Algorithm<ModelOptions>).optionSchema;
  }

  /** Loads a saved model. With an env, `learn` goes on exactly where the saved run was. */
  static async load<Instance, Given>(
    this: ModelClass<Instance, Given>,
    source: ModelSource,
    options?: NoInfer<Given> & LoadOptions,
  ): Promise<Instance> {
    return restoreModel(this, await SavedModel.read(source), options);
  }

  get algorithm(): string {
    return this.#algorithm.optionSchema.title;
  }

  /** That of `getEnv()`: after any VecFrameStack and VecNormalize. */
  get observationSpace(): Space {
    const { preprocessing, policy } = this.#core.parts;
    return preprocessing.isOwn ? preprocessing.inputSpace : policy.observationSpace;
  }

  get actionSpace(): Space {
    return this.#core.parts.policy.actionSpace;
  }

  /** Frozen, with every default filled in. Change them with `setOptions`. */
  get options(): Options {
    return readOnlyView(this.#core.parts.options);
  }

  /** The seed in use, also where the options gave none. */
  get seed(): number {
    return this.#core.parts.random.seed;
  }

  get numTimesteps(): number {
    return this.#core.training.progress.timesteps;
  }

  get numEpisodes(): number {
    return this.#core.training.progress.episodes;
  }

  /** Why the last `learn` call ended. */
  get stopReason(): StopReason | undefined {
    return this.#core.stopReason;
  }

  /**
   * Why the run does not go on exactly, if that is known: after `load`, why the file lacks the
   * episodes that were running, and from the start of `learn`, why it began new ones.
   */
  get lostEpisodes(): string | undefined {
    return this.#core.training.link.lostEpisodes;
  }

  /** The id of the model's env, if it has one. A checkpoint keeps it. */
  get envId(): string | undefined {
    return this.#core.envId;
  }

  /** The `provenance` of each env that the model has trained on, the latest last. A checkpoint keeps it. */
  get provenance(): readonly Serializable[] {
    return this.#core.provenance;
  }

  get logger(): Logger {
    return this.#core.log.logger;
  }

  /**
   * Trains for `timesteps` more steps, rounded up to whole rollouts. Without `timesteps` it
   * finishes the budget of an interrupted call, also of one from before a save and a load.
   */
  async learn(timesteps?: number, options: LearnOptions = NO_OPTIONS): Promise<this> {
    await this.#core.learn(timesteps, options);
    return this;
  }

  /** Trains the policy to do as an expert did, without stepping an env or counting a timestep. */
  async pretrain(
    dataset: ExpertDataset,
    options: PretrainOptions = NO_OPTIONS,
  ): Promise<PretrainResult> {
    const { internals } = this;
    internals.log.noteGivenWeights();
    return internals.exclusively("pretrain()", () => pretrain(internals, dataset, options));
  }

  /** Chooses an action for one observation, or a Batch of them for a Batch. It samples by default. */
  predict(observations: Batch, options?: PredictOptions): Prediction<Batch>;
  predict<Action extends SpaceValue = SpaceValue>(
    observation: unknown,
    options?: PredictOptions,
  ): Prediction<Action>;
  predict(given: unknown, options: PredictOptions = NO_OPTIONS): Prediction<Batch | SpaceValue> {
    return this.#core.player.predict(given, options);
  }

  /** What lies behind `predict`: probabilities, values, hidden state and named activations. */
  inspect(observations: Batch, options?: InspectOptions): Inspection<Float32Array>;
  inspect(observation: unknown, options?: InspectOptions): Inspection;
  inspect(given: unknown, options: InspectOptions = NO_OPTIONS): Inspection<unknown> {
    checkKnownOptions("inspect", options, INSPECT_OPTIONS);
    const query = this.#core.player.stackedQuery(given, options);
    const readings = this.#core.predictor.read(query);
    return toInspection(
      readings,
      query.state,
      given instanceof Batch,
      this.#core.parts.preprocessing.valueUnit,
    );
  }

  /** With gSDE, `predict` samples with the same noise until this is called. Training has its own. */
  resetNoise(): void {
    this.#core.player.resetNoise();
  }

  /** Something to play with on raw observations. It always uses the model's latest weights. */
  agent(options: AgentOptions = NO_OPTIONS): Agent {
    return this.#core.player.agent(options);
  }

  /** One step of the policy as plain data, for exporters. It takes masks if the model trained with them. */
  inferenceGraph(options: PolicyGraphOptions = NO_OPTIONS): PortableGraph {
    checkKnownOptions("inferenceGraph", options, ["masked", "samples", "describes", "actorOnly"]);
    const { masked = this.#core.training.usesMasks } = options;
    return policyGraph(
      this.#core.parts.policy,
      { ...options, masked },
      this.#core.parts.preprocessing.valueUnit,
    );
  }

  /** Writes everything needed to predict and to resume, and returns the path. Safe at any moment. */
  async save(path: string | URL, options: SaveOptions = NO_OPTIONS): Promise<string> {
    const state = await this.#core.snapshot(options);
    const written = await writeCheckpoint(path, state);
    if (state.training.envFailure === undefined) return written;
    throw new CheckpointError(
      `${written} was saved and can be loaded, but without the state of its envs, so it will not ` +
        `resume exactly. Mend or remove the env's getState(). ${state.training.envFailure}`,
    );
  }

  /** The bytes that `save` would write. Where the envs' state cannot be saved, they lack it. */
  async serialize(options: SaveOptions = NO_OPTIONS): Promise<Uint8Array> {
    return serializeCheckpoint(await this.#core.snapshot(options));
  }

  /** The env that `learn` trains on, with any wrappers that the model added. */
  getEnv(): VecEnv | undefined {
    return this.#core.env;
  }

  /** Moves training to another env with the same spaces, and any number of copies. */
  setEnv(env: GivenEnv): void {
    this.#core.setEnv(env);
  }

  /** Changes options, except those of the network. Rates and coefficients may change during `learn`. */
  setOptions(changes: Given): void {
    this.#core.setOptions(changes);
  }

  /**
   * Copies of the parameters, by name. Dense weights are `[in, out]`. `only` picks some, by whole
   * names or their beginning up to a dot, as `frozenParameters` does.
   */
  getParameters(only?: readonly string[]): Parameters {
    if (only !== undefined) checkOption("getParameters", "argument", only, NAMES);
    return copyParameters(this.#core.parts, only);
  }

  /** With `exactMatch: false`, sets those that the model has and leaves the rest. Shapes must match. */
  setParameters(parameters: GivenParameters, options: { exactMatch?: boolean } = NO_OPTIONS): void {
    this.#core.checkAlive("setParameters()");
    checkKnownOptions("setParameters", options, ["exactMatch"]);
    const { exactMatch = true } = options;
    checkOption("setParameters", "exactMatch", exactMatch, BOOLEAN);
    takeParameters(this.#core.parts, parameters, exactMatch);
    this.#core.log.noteGivenWeights();
  }

  /** Frees the model's engines. It leaves the env open. */
  dispose(): void {
    this.#core.dispose();
  }

  /** For a family of algorithms that adds methods of its own. */
  protected get internals(): ModelCore<Options> {
    return this.#core;
  }

  /** A family may add to what its trainers are built from. */
  protected trainerSetup(setup: TrainerSetup<Options, Policy>): TrainerSetup<Options, Policy> {
    return setup;
  }

  /** More entries for the checkpoint. */
  protected ownState?(withReplayBuffer: boolean): Record<string, Serializable>;
}
