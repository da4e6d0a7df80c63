import type { StopReason } from "../../callbacks/events.js";
import type { Logger } from "../../callbacks/logging/logger.js";
import type { Model, Parameters, SaveOptions } from "../../callbacks/model.js";
import type { LearnOptions } from "../../callbacks/session.js";
import { Batch } from "../../core/batch.js";
import {
  BOOLEAN,
  NAMES,
  checkKnownOptions,
  checkNoneMissing,
  checkOption,
  givenOptions,
  stillMissing,
  type OptionSchema,
} from "../../core/options/index.js";
import { copyData } from "../../core/copy-data.js";
import { isRecord, type Serializable } from "../../core/serializable.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";
import type { PolicyName } from "../../policies/architecture.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { toInspection } from "../acting/inspection.js";
import type { Inspection } from "../acting/inspection.js";
import type { Crowd, CrowdOptions, ModelAgent } from "../../core/acting/agent.js";
import { INSPECT_OPTIONS } from "../../core/acting/player.js";
import type {
  AgentOptions,
  InspectOptions,
  Playing,
  PredictOptions,
  Prediction,
} from "../../core/acting/player.js";
import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import type {
  ExpertDataset,
  OfflineOptions,
  OfflineResult,
  PretrainOptions,
  PretrainResult,
} from "../imitation/index.js";
import { joinProvenance } from "../imitation/dataset/provenance.js";
import { pretrain } from "../imitation/pretrain.js";
import type { GivenParameters } from "../parameters/parameter-store.js";
import { serializeCheckpoint, writeCheckpoint } from "../storage/index.js";
import type { Algorithm } from "./algorithm.js";
import { readOnlyView, refuseAssignments } from "./assignments.js";
import type { PolicySource } from "./custom/given-code.js";
import type { EnvLike } from "./model-env.js";
import type { ModelOptions } from "./model-options.js";
import { copyParameters, takeParameters } from "./parameter-units.js";
import { policyGraph } from "./policy-graph.js";
import type { PolicyGraphOptions } from "./policy-graph.js";
import { SavedModel } from "./saved-model.js";
import type { ModelSource, ModelState } from "./saved-model.js";
import { TrainingLog } from "../../callbacks/logging/training-log.js";
import { Session, checkLearnOptions } from "../../callbacks/session.js";
import { Player } from "../../core/acting/player.js";
import { CheckpointError, UsageError } from "../../core/errors.js";
import { randomSeed } from "../../core/random.js";
import { canStart } from "../../compiler/create-engine.js";
import type { Spaces } from "../../policies/policy.js";
import { distinctProvenance } from "../../vec-env/stepping/env-kind.js";
import { learningView } from "../../vec-env/wrappers/vec/normalized-view.js";
import { Predictor } from "../acting/predictor.js";
import type { FeedSetup } from "../data/data-source.js";
import { checkEpsilon } from "../data/epsilon.js";
import type { ResumableTraining, TrainingSetup } from "../training/resumable-training.js";
import { Training } from "../training/training.js";
import { checkExtraLoss, createPolicy } from "./create-policy.js";
import { readLoadOptions, restoreModel, type LoadOptions, type ModelClass } from "./loading.js";
import { ModelEngines } from "./model-engines.js";
import { checkManyAgents, fitEnv, isOnlySpaces, standIn, toTrainingEnv } from "./model-env.js";
import { newParts, restoreParts, saveParts, type ModelParts } from "./model-parts.js";
import { ModelPhase } from "./model-phase.js";
import { ModelSchedules } from "./model-schedules.js";
import { checkSameUnits, followOptions } from "./normalizing.js";
import {
  changeOptions,
  checkEffects,
  checkFrozen,
  checkLogName,
  structuralChanges,
} from "./option-checks.js";
import type { ParameterSpec } from "../../policies/parameters.js";
import { checkParameterCount } from "../parameters/parameter-store.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";
import { SelfPlay, checkSelfPlay, type PastSelf } from "../self-play/self-play.js";

const NO_OPTIONS = {};

/** What the classes with further methods, and `pretrain`, work on. */
export interface ModelInternals<Options extends ModelOptions = ModelOptions> {
  readonly parts: ModelParts<Options>;
  readonly training: ResumableTraining;
  readonly schedules: ModelSchedules<Options>;
  readonly engines: ModelEngines;
  readonly phase: ModelPhase;
  provenance: readonly Serializable[];
}

/** A model of any algorithm. `defineAlgorithm` makes its subclasses, which add only their `definition`. */
export abstract class BaseModel<
  Options extends ModelOptions = ModelOptions,
  Given = Record<string, unknown>,
  GivenEnv = EnvLike,
> implements Model {
  declare static readonly definition: Algorithm;
  /** Whether it makes its envs itself, in workers, and so takes an `ActorEnvSource` for a VecEnv. */
  static readonly takesEnvSource: boolean = false;
  readonly policyName: PolicyName | "CustomPolicy";
  /** What playing needs beside the network, for exporters. */
  readonly playing: Playing;
  /** Plain data that callbacks keep with the model, each under a key of its own. A checkpoint holds it. */
  readonly callbackState: Record<string, Serializable> = {};
  readonly #definition: Algorithm;
  readonly #internals: ModelInternals<Options>;
  readonly #parts: ModelParts<Options>;
  readonly #training: ResumableTraining;
  readonly #schedules: ModelSchedules<Options>;
  readonly #engines = new ModelEngines();
  readonly #phase = new ModelPhase();
  readonly #player: Player;
  readonly #log: TrainingLog;
  readonly #selfPlay: SelfPlay;
  #env: VecEnv | undefined;
  #envId: string | undefined;
  #stopReason: StopReason | undefined;
  #predictor: Predictor | undefined;
  /** Of the `learn` call that is running. */
  #lastTimestep: number | undefined;

  static {
    refuseAssignments(this);
  }

  /** `load` gives a saved model in place of the policy, and any env among the options. */
  constructor(policy: PolicySource | SavedModel, env: GivenEnv, options?: Given) {
    const algorithm = (this.#definition = new.target.definition);
    const vecEnv =
      policy instanceof SavedModel
        ? undefined
        : this.toTrainingEnv(isOnlySpaces(env) ? standIn(env) : env);
    const parts = (this.#parts =
      policy instanceof SavedModel
        ? restoreParts<Options>(algorithm, policy, options)
        : newParts<Options>(algorithm, policy, vecEnv!, options));
    const [engines, phase] = [this.#engines, this.#phase];
    const owner: FeedSetup["owner"] = {
      preprocessing: () => parts.preprocessing,
      noteProvenance: (records) =>
        (this.#internals.provenance = joinProvenance([records, this.provenance])),
    };
    const extendSetup = (setup: FeedSetup): FeedSetup => ({
      ...(this.extendSetup?.(setup) ?? setup),
      owner,
    });
    const training = (this.#training = this.createTraining({
      algorithm,
      parts,
      engines,
      extendSetup,
    }));
    const schedules = (this.#schedules = new ModelSchedules(parts, training.progress));
    this.#internals = {
      parts,
      training,
      schedules,
      engines,
      phase,
      provenance: vecEnv?.provenance ?? [],
    };
    this.#selfPlay = new SelfPlay(this.#internals);
    this.#log = new TrainingLog(this, this.#selfPlay.recordTo);
    this.policyName = parts.policyName;
    this.playing = {
      policy: parts.policy,
      preprocessing: () => parts.preprocessing,
      wrapping: () => parts.wrapping,
      usesMasks: () => training.usesMasks,
      gamma: () => (parts.options as { gamma?: number }).gamma ?? 1,
    };
    const actor = (): Predictor => this.#predictor ?? this.#createPredictor();
    this.#player = new Player({ ...this.playing, random: parts.random, actor });
    if (policy instanceof SavedModel) this.#restore(policy, options);
    else {
      checkEffects(algorithm, parts, options);
      if (isOnlySpaces(env)) this.#checkOptions(parts.options, vecEnv!);
      else this.#setEnv(vecEnv);
      schedules.aim();
    }
    checkFrozen(parts.options, parts.policy);
  }

  /** The JSON Schema of the algorithm's options. */
  static get optionSchema(): OptionSchema {
    return this.definition.optionSchema;
  }

  /** The parameters that a model would have, found without making one. `options` must have their defaults. */
  static parametersFor(
    policyName: PolicyName,
    spaces: Spaces,
    options: object,
  ): readonly ParameterSpec[] {
    const { parameters } = createPolicy(
      this.definition,
      { ...spaces, policyName },
      options as ModelOptions,
    );
    checkParameterCount(parameters);
    return parameters;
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
    return this.#definition.optionSchema.title;
  }

  /** That of `getEnv()`: after any VecFrameStack and VecNormalize. */
  get observationSpace(): Space {
    const { preprocessing, policy } = this.#parts;
    return preprocessing.isOwn ? preprocessing.shownSpace : policy.observationSpace;
  }

  get actionSpace(): Space {
    return this.#parts.policy.actionSpace;
  }

  /** Frozen, with every default filled in. Change them with `setOptions`. */
  get options(): Options {
    return readOnlyView(this.#parts.options);
  }

  /** The seed in use, also where the options gave none. */
  get seed(): number {
    return this.#parts.random.seed;
  }

  get numTimesteps(): number {
    return this.#training.progress.timesteps;
  }

  get numEpisodes(): number {
    return this.#training.progress.episodes;
  }

  /** Why the last `learn` call ended. */
  get stopReason(): StopReason | undefined {
    return this.#stopReason;
  }

  /**
   * Why the run does not go on exactly, if that is known: after `load`, why the file lacks the
   * episodes that were running, and from the start of `learn`, why it began new ones.
   */
  get lostEpisodes(): string | undefined {
    return this.#training.link.lostEpisodes;
  }

  /** The id of the model's env, if it has one. A checkpoint keeps it. */
  get envId(): string | undefined {
    return this.#envId;
  }

  /** The `provenance` of each env that the model has trained on, the latest last. A checkpoint keeps it. */
  get provenance(): readonly Serializable[] {
    return this.#internals.provenance;
  }

  /** The snapshots that `selfPlay` has kept, oldest first. A checkpoint keeps them. */
  get pastSelves(): PastSelf[] {
    return this.#selfPlay.pastSelves(this.playing);
  }

  get logger(): Logger {
    return this.#log.logger;
  }

  /**
   * Trains for `timesteps` more steps, rounded up to whole rollouts. Without `timesteps` it
   * finishes the budget of an interrupted call, also of one from before a save and a load.
   */
  async learn(timesteps?: number, options: LearnOptions = NO_OPTIONS): Promise<this> {
    this.#phase.checkIdle("learn()");
    checkLearnOptions(options);
    checkLogName(options, this.#parts.options);
    checkNoneMissing(this.#parts.missingFunctions);
    const training = this.#training;
    const budget = training.progress.plan(timesteps, options.maxEpisodes);
    this.#schedules.checkEnd(budget.timesteps);
    const env = this.#trainingEnv();
    const maxEpisodes = budget.episodes - training.progress.episodes;
    if (maxEpisodes <= 0) {
      this.#stopReason = "episodes";
      return this;
    }

    const { logInterval, data } = this.#definition;
    const session = new Session(
      {
        model: this,
        env,
        log: this.#log,
        endTimestep: budget.timesteps,
        defaultLogInterval: logInterval ?? data.logInterval(this.#parts.options as never),
      },
      maxEpisodes < Infinity ? { ...options, maxEpisodes } : options,
    );
    this.#phase.begin("learn()");
    this.#stopReason = undefined;
    this.#lastTimestep = budget.timesteps;
    try {
      const view = learningView(this.#selfPlay.around(env), this.#parts.preprocessing);
      const prepare = (): Promise<void> => training.prepare(view, session);
      const run = async (): Promise<void> => {
        this.#schedules.beginCall(budget.timesteps);
        training.progress.budget = budget;
        this.#internals.provenance = distinctProvenance([
          ...this.#internals.provenance,
          ...(env.provenance ?? []),
        ]);
        this.#stopReason = await session.run(() => training.run(view, session));
      };
      await (worldsOf(env)?.learning(prepare, run) ?? prepare().then(run));
    } finally {
      this.#stopReason ??= "error";
      this.#lastTimestep = undefined;
      this.#phase.end();
    }
    return this;
  }

  /** Trains the policy to do as an expert did, without stepping an env or counting a timestep. */
  async pretrain(
    dataset: ExpertDataset,
    options: PretrainOptions = NO_OPTIONS,
  ): Promise<PretrainResult> {
    this.#log.noteGivenWeights();
    return this.#phase.during("pretrain()", () =>
      pretrain(this.#internals, dataset, options, () => this.noteCloning?.()),
    );
  }

  /** Trains on a dataset's transitions and rewards, without an env. IQL, TD3, DDPG, SAC and TQC can. */
  async learnOffline(
    dataset: ExpertDataset,
    options: OfflineOptions = NO_OPTIONS,
  ): Promise<OfflineResult> {
    if (!this.#definition.data.offline || !this.trainOffline) {
      throw new UsageError(
        `${this.algorithm} cannot learn from logged transitions alone. Use IQL, TD3 or SAC, or ` +
          `clone the logged actions with pretrain().`,
      );
    }
    this.#log.noteGivenWeights();
    return this.#phase.during("learnOffline()", () => this.trainOffline!(dataset, options));
  }

  /** Chooses an action for one observation, or a Batch of them for a Batch. It samples by default. */
  predict(observations: Batch, options?: PredictOptions): Prediction<Batch>;
  predict<Action extends SpaceValue = SpaceValue>(
    observation: unknown,
    options?: PredictOptions,
  ): Prediction<Action>;
  predict(given: unknown, options: PredictOptions = NO_OPTIONS): Prediction<Batch | SpaceValue> {
    return this.#player.predict(given, options);
  }

  /** What lies behind `predict`: probabilities, values, hidden state and named activations. */
  inspect(observations: Batch, options?: InspectOptions): Inspection<Float32Array>;
  inspect(observation: unknown, options?: InspectOptions): Inspection;
  inspect(given: unknown, options: InspectOptions = NO_OPTIONS): Inspection<unknown> {
    checkKnownOptions("inspect", options, INSPECT_OPTIONS);
    const query = this.#player.stackedQuery(given, options);
    const readings = (this.#predictor ?? this.#createPredictor()).read(query);
    return toInspection(
      readings,
      query.state,
      given instanceof Batch,
      this.#parts.preprocessing.valueUnit,
    );
  }

  /** With gSDE, `predict` samples with the same noise until this is called. Training has its own. */
  resetNoise(): void {
    this.#player.resetNoise();
  }

  /** Something to play with on raw observations. It always uses the model's latest weights. */
  agent(options: AgentOptions = NO_OPTIONS): ModelAgent {
    return this.#player.agent(options);
  }

  /** The same for many members who come and go, by their ids. */
  crowd(options: CrowdOptions = NO_OPTIONS): Crowd {
    return this.#player.crowd(options);
  }

  /** One step of the policy as plain data, for exporters. It takes masks if the model trained with them. */
  inferenceGraph(options: PolicyGraphOptions = NO_OPTIONS): PortableGraph {
    checkKnownOptions("inferenceGraph", options, [
      "masked",
      "samples",
      "describes",
      "judges",
      "actorOnly",
    ]);
    const { masked = this.#training.usesMasks } = options;
    return policyGraph(
      this.#parts.policy,
      { ...options, masked },
      this.#parts.preprocessing.valueUnit,
    );
  }

  /** Writes everything needed to predict and to resume, and returns the path. Safe at any moment. */
  async save(path: string | URL, options: SaveOptions = NO_OPTIONS): Promise<string> {
    const state = await this.#snapshot(options);
    const written = await writeCheckpoint(path, state);
    if (state.training.envFailure === undefined) return written;
    throw new CheckpointError(
      `${written} was saved and can be loaded, but without the state of its envs, so it will not ` +
        `resume exactly. Mend or remove the env's getState(). ${state.training.envFailure}`,
    );
  }

  /** The bytes that `save` would write. Where the envs' state cannot be saved, they lack it. */
  async serialize(options: SaveOptions = NO_OPTIONS): Promise<Uint8Array> {
    return serializeCheckpoint(await this.#snapshot(options));
  }

  /** The env that `learn` trains on, with any wrappers that the model added. */
  getEnv(): VecEnv | undefined {
    return this.#env;
  }

  /** Moves training to another env with the same spaces, and any number of copies. */
  setEnv(env: GivenEnv): void {
    this.#setEnv(env);
  }

  /** Changes options, except those of the network. Rates and coefficients may change during `learn`. */
  setOptions(changes: Given): void {
    this.#setOptions(changes);
  }

  /**
   * Copies of the parameters, by name. Dense weights are `[in, out]`. `only` picks some, by whole
   * names or their beginning up to a dot, as `frozenParameters` does.
   */
  getParameters(only?: readonly string[]): Parameters {
    if (only !== undefined) checkOption("getParameters", "argument", only, NAMES);
    return copyParameters(this.#parts, only);
  }

  /** With `exactMatch: false`, sets those that the model has and leaves the rest. Shapes must match. */
  setParameters(parameters: GivenParameters, options: { exactMatch?: boolean } = NO_OPTIONS): void {
    this.#phase.checkAlive("setParameters()");
    checkKnownOptions("setParameters", options, ["exactMatch"]);
    const { exactMatch = true } = options;
    checkOption("setParameters", "exactMatch", exactMatch, BOOLEAN);
    takeParameters(this.#parts, parameters, exactMatch);
    this.#log.noteGivenWeights();
  }

  /** Frees the model's engines. It leaves the env open. */
  dispose(): void {
    if (this.#phase.isDisposed) return;
    this.#phase.dispose();
    this.#training.dispose();
    this.#disposePredictor();
  }

  protected get internals(): ModelInternals<Options> {
    return this.#internals;
  }

  /** A new model has no options at first. */
  protected toTrainingEnv(given: unknown, _options?: Options): VecEnv {
    return toTrainingEnv(given as EnvLike);
  }

  protected createTraining(setup: TrainingSetup): ResumableTraining {
    return new Training(setup);
  }

  /** Adds to what the model's data is opened with. */
  protected extendSetup?(setup: FeedSetup): FeedSetup;

  /** `pretrain` has changed the network that acts. */
  protected noteCloning?(): void;

  /** The work of `learnOffline`. */
  protected trainOffline?(dataset: ExpertDataset, options: OfflineOptions): Promise<OfflineResult>;

  /** More entries for the checkpoint. */
  protected ownState?(withReplayBuffer: boolean): Record<string, Serializable>;

  #setEnv(given: unknown): void {
    this.#phase.checkIdle("setEnv()");
    const parts = this.#parts;
    const vecEnv = this.toTrainingEnv(given, parts.options);
    this.#checkOptions(parts.options, vecEnv);
    const { env, preprocessing, wrapping } = fitEnv(vecEnv, parts.policy, parts.preprocessing);
    parts.preprocessing = preprocessing;
    parts.wrapping = wrapping;
    this.#training.link.moveTo(learningView(this.#selfPlay.around(env), preprocessing));
    this.#training.setManyAgents(!!worldsOf(env));
    worldsOf(env)?.standIn(this);
    this.#env = env;
    this.#envId = env.envId;
  }

  #setOptions(changes: unknown): void {
    this.#phase.checkAlive("setOptions()");
    const parts = this.#parts;
    const { optionSchema } = this.#definition;
    const options = changeOptions(optionSchema, parts.options, changes);
    checkEffects(this.#definition, parts, changes, options);
    checkFrozen(options, parts.policy);
    checkSameUnits(parts.preprocessing, parts.options, options);
    if (this.#env) this.#checkOptions(options, this.#env);
    if ((changes as { extraLoss?: unknown } | undefined)?.extraLoss)
      checkExtraLoss(parts.policy, options);
    if (this.#lastTimestep !== undefined) this.#schedules.checkEnd(this.#lastTimestep, options);
    const structural = structuralChanges(parts.options, options, (name) =>
      this.#training.isLive(name),
    );
    const allowsBlas = this.#engines.avoidsBlas && (changes as Partial<ModelOptions>).blas;
    if (allowsBlas) structural.push("blas");
    if (structural.length > 0) {
      this.#phase.checkIdle(`setOptions({ ${structural.join(", ")} })`);
      this.#training.invalidate();
    }
    if (allowsBlas) this.#engines.avoidsBlas = false;
    if (options.seed !== parts.options.seed) parts.random.reseed(options.seed ?? randomSeed());
    if (options.engine !== parts.options.engine) {
      this.#engines.kept = undefined;
      this.#disposePredictor();
    }
    const { options: before, missingFunctions } = parts;
    parts.options = options;
    followOptions(parts.preprocessing, options, parts.policy);
    parts.missingFunctions = stillMissing(missingFunctions, changes);
    const named = givenOptions(optionSchema, changes)
      .filter(({ isCopied }) => !isCopied)
      .map(({ path }) => path[0]);
    this.#schedules.follow(before, named, missingFunctions);
  }

  #checkOptions(options: Options, env: VecEnv): void {
    const { policy, preprocessing } = this.#parts;
    const nEnvs = env.numEnvs;
    checkManyAgents(this.#definition, env);
    if (options.selfPlay) checkSelfPlay(env);
    this.#definition.data.check?.(options as never, { policy, env, nEnvs, preprocessing });
    checkEpsilon(options);
    this.#definition.check?.(options, { policy, env, nEnvs, preprocessing });
  }

  #snapshot(given: SaveOptions): Promise<ModelState> {
    this.#phase.checkAlive("save()");
    checkKnownOptions("save", given, ["replayBuffer"]);
    const { replayBuffer = true } = given;
    checkOption("save", "replayBuffer", replayBuffer, BOOLEAN);
    const { safePoints } = this.#training;
    return safePoints.snapshot(async () => ({
      algorithm: this.algorithm,
      envId: this.#envId,
      ...(this.#internals.provenance.length > 0 && { provenance: this.#internals.provenance }),
      ...saveParts(this.#definition, this.#parts),
      callbacks: copyData(this.callbackState),
      selfPlay: this.#selfPlay.pool.getState(),
      log: this.#log.getState(),
      engine: this.#engines.getState(),
      ...this.ownState?.(replayBuffer),
      training: await this.#training.getState(replayBuffer),
    }));
  }

  #restore({ state, envId }: SavedModel, given: unknown = {}): void {
    const { env, forceReset, overrides } = readLoadOptions(given);
    this.#envId = envId;
    if (state.has("provenance"))
      this.#internals.provenance = state.read<Serializable[]>(
        "provenance",
        "a list",
        Array.isArray,
      );
    if (state.has("callbacks"))
      Object.assign(this.callbackState, state.read("callbacks", "an object", isRecord));
    if (state.has("selfPlay")) this.#selfPlay.pool.setState(state.part("selfPlay"));
    state.restore("log", this.#log);
    if (state.has("engine")) this.#engines.setState(state.part("engine"));
    this.#training.setState(state.part("training"));
    this.#schedules.aim();
    if (forceReset) this.#training.link.saved = undefined;
    // The saved engine was a choice for another machine, if this one lacks it.
    if (!canStart(this.#parts.options.engine)) this.#setOptions({ engine: "auto" });
    this.#setOptions(overrides);
    if (env !== undefined) this.#setEnv(env);
  }

  #trainingEnv(): VecEnv {
    if (!this.#env) {
      throw new UsageError(
        "This model was made or loaded without an env, so it cannot learn. " +
          "Load it with load(path, { env }), or call setEnv(env).",
      );
    }
    // Another model may have put its own statistics into the env's normaliser.
    this.#setEnv(this.#env);
    return this.#env;
  }

  #createPredictor(): Predictor {
    this.#phase.checkAlive("predict()");
    const { options, policy, store } = this.#parts;
    const engine = this.#engines.forActing(options);
    return (this.#predictor = new Predictor(engine, policy, store));
  }

  #disposePredictor(): void {
    this.#selfPlay.dispose();
    this.#predictor?.dispose();
    this.#predictor = undefined;
  }
}
