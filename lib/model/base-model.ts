import type { StopReason } from "../../callbacks/events.js";
import type { Logger } from "../../callbacks/logging/logger.js";
import { TrainingLog } from "../../callbacks/logging/training-log.js";
import type { Agent, Model, Parameters, SaveOptions } from "../../callbacks/model.js";
import { Session, checkLearnOptions } from "../../callbacks/session.js";
import type { LearnOptions } from "../../callbacks/session.js";
import { Batch } from "../../core/batch.js";
import { BOOLEAN, checkOption } from "../../core/check-option.js";
import { CheckpointError, UsageError } from "../../core/errors.js";
import { randomSeed } from "../../core/random.js";
import type { Serializable } from "../../core/serializable.js";
import type { Space, SpaceValue } from "../../core/spaces/index.js";
import type { PolicyName } from "../../policies/actor-critic.js";
import type { Policy } from "../../policies/policy.js";
import { checkKnownOptions } from "../../vec-env/known-options.js";
import { distinctProvenance } from "../../vec-env/stepping/env-kind.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { toInspection } from "../acting/inspection.js";
import type { Inspection } from "../acting/inspection.js";
import { INSPECT_OPTIONS, Player } from "../../core/acting/player.js";
import type {
  AgentOptions,
  InspectOptions,
  Playing,
  PredictOptions,
  Prediction,
} from "../../core/acting/player.js";
import { Predictor } from "../acting/predictor.js";
import { createEngine } from "../compiler/create-engine.js";
import { isInstalled } from "../compiler/optional-packages.js";
import type { PortableGraph } from "../compiler/portable/portable-graph.js";
import { checkNoneMissing, stillMissing } from "../options/index.js";
import type { OptionSchema } from "../options/index.js";
import type { GivenParameters } from "../parameters/parameter-store.js";
import { serializeCheckpoint, writeCheckpoint } from "../storage/index.js";
import type { TrainerSetup } from "../training/trainer.js";
import { Training } from "../training/training.js";
import type { Algorithm } from "./algorithm.js";
import { checkHasCode } from "./custom/custom-part.js";
import type { PolicySource } from "./custom/given-code.js";
import { readLoadOptions, restoreModel } from "./loading.js";
import type { LoadOptions, ModelClass } from "./loading.js";
import { fitEnv, toTrainingEnv } from "./model-env.js";
import type { EnvLike } from "./model-env.js";
import type { ModelOptions } from "./model-options.js";
import { newParts, restoreParts, saveParts } from "./model-parts.js";
import type { ModelInternals, ModelParts } from "./model-parts.js";
import { ModelPhase } from "./model-phase.js";
import { changeOptions, checkFrozen, scheduleHorizon, structuralChanges } from "./option-checks.js";
import { policyGraph } from "./policy-graph.js";
import type { PolicyGraphOptions } from "./policy-graph.js";
import { SavedModel } from "./saved-model.js";
import type { ModelSource, ModelState } from "./saved-model.js";
import { TrainingEngines } from "./training-engines.js";
import { estimateWorkload } from "./workload.js";

const NO_OPTIONS = {};

/** What all algorithms have in common. A subclass adds only its static `definition`. */
export abstract class BaseModel<
  Options extends ModelOptions = ModelOptions,
  Given = Record<string, unknown>,
> implements Model {
  declare static readonly definition: unknown;
  readonly policyName: PolicyName | "CustomPolicy";
  /** What playing needs beside the network, for exporters. */
  readonly playing: Playing;
  readonly #algorithm: Algorithm<Options>;
  readonly #parts: ModelParts<Options>;
  readonly #training: Training;
  readonly #player: Player;
  readonly #log = new TrainingLog(this);
  readonly #engines = new TrainingEngines();
  readonly #phase = new ModelPhase();
  #internals: ModelInternals<Options> | undefined;
  #predictor: Predictor | undefined;
  #env: VecEnv | undefined;
  #envId: string | undefined;
  #provenance: readonly Serializable[] = [];
  #stopReason: StopReason | undefined;

  constructor(policy: PolicySource, env: EnvLike, options?: Given) {
    const algorithm = new.target.definition as Algorithm<Options>;
    const source = env instanceof SavedModel ? env : toTrainingEnv(env);
    const parts =
      source instanceof SavedModel
        ? restoreParts(algorithm, source, options)
        : newParts(algorithm, policy, source, options);
    this.policyName = parts.policyName;
    this.#algorithm = algorithm;
    this.#parts = parts;
    this.#training = new Training({
      random: parts.random,
      onNewEngine: (nEnvs, build) => {
        checkHasCode(parts.custom);
        const workload = estimateWorkload(parts.store.specs, parts.options, nEnvs);
        return this.#engines.start(parts.options, workload, build);
      },
      createTrainer: (engine, nEnvs, masked) =>
        algorithm.createTrainer(
          this.trainerSetup({
            engine,
            policy: parts.policy,
            store: parts.store,
            random: parts.random,
            nEnvs,
            masked,
            options: () => parts.options,
          }),
        ),
    });
    this.playing = {
      policy: parts.policy,
      preprocessing: () => parts.preprocessing,
      usesMasks: () => this.#training.usesMasks,
    };
    this.#player = new Player({
      ...this.playing,
      random: parts.random,
      actor: () => this.#predictor ?? this.#createPredictor(),
      checkKnownOptions,
    });
    if (source instanceof SavedModel) this.#restore(source, options);
    else {
      this.setEnv(source);
      this.#provenance = source.provenance ?? [];
    }
    checkFrozen(parts.options, parts.policy);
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

  /** As the network sees it: after any frame stack and normaliser. */
  get observationSpace(): Space {
    return this.#parts.policy.observationSpace;
  }

  get actionSpace(): Space {
    return this.#parts.policy.actionSpace;
  }

  /** Frozen, with every default filled in. Change them with `setOptions`. */
  get options(): Options {
    return this.#parts.options;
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

  /** The id of the model's env, if it has one. A checkpoint keeps it. */
  get envId(): string | undefined {
    return this.#envId;
  }

  /** The `provenance` of each env that the model has trained on, the latest last. A checkpoint keeps it. */
  get provenance(): readonly Serializable[] {
    return this.#provenance;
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
    checkNoneMissing(this.#parts.missingFunctions);
    const training = this.#training;
    const budget = training.progress.plan(timesteps, options.maxEpisodes);
    const horizon = this.internals.horizon(budget.timesteps);
    const env = this.#trainingEnv();
    const maxEpisodes = budget.episodes - this.numEpisodes;
    if (maxEpisodes <= 0) {
      this.#stopReason = "episodes";
      return this;
    }

    const session = new Session(
      {
        model: this,
        env,
        log: this.#log,
        endTimestep: budget.timesteps,
        defaultLogInterval:
          this.#algorithm.logIntervalFor?.(this.options) ?? this.#algorithm.logInterval,
      },
      maxEpisodes < Infinity ? { ...options, maxEpisodes } : options,
    );
    this.#phase.begin("learn()");
    this.#stopReason = undefined;
    try {
      await training.prepare(env);
      training.progress.budget = budget;
      this.#provenance = distinctProvenance([...this.#provenance, ...(env.provenance ?? [])]);
      this.#stopReason = await session.run(() => training.run(env, session, horizon));
    } finally {
      this.#stopReason ??= "error";
      this.#phase.end();
    }
    return this;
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
    return toInspection(readings, query.state, given instanceof Batch);
  }

  /** With gSDE, `predict` samples with the same noise until this is called. Training has its own. */
  resetNoise(): void {
    this.#player.resetNoise();
  }

  /** Something to play with on raw observations. It always uses the model's latest weights. */
  agent(options: AgentOptions = NO_OPTIONS): Agent {
    return this.#player.agent(options);
  }

  /** One step of the policy as plain data, for exporters. It takes masks if the model trained with them. */
  inferenceGraph(options: PolicyGraphOptions = NO_OPTIONS): PortableGraph {
    checkKnownOptions("inferenceGraph", options, ["masked", "samples", "describes"]);
    return policyGraph(this.#parts.policy, { masked: this.#training.usesMasks, ...options });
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

  async serialize(options: SaveOptions = NO_OPTIONS): Promise<Uint8Array> {
    return serializeCheckpoint(await this.#snapshot(options));
  }

  /** The env that `learn` trains on, with any wrappers that the model added. */
  getEnv(): VecEnv | undefined {
    return this.#env;
  }

  /** Moves training to another env with the same spaces, and any number of copies. */
  setEnv(given: EnvLike): void {
    this.#phase.checkIdle("setEnv()");
    const parts = this.#parts;
    const vecEnv = toTrainingEnv(given);
    this.#algorithm.checkOptions(parts.options, parts.policy, vecEnv.numEnvs, parts.preprocessing);
    const { env, preprocessing } = fitEnv(vecEnv, parts.policy, parts.preprocessing);
    parts.preprocessing = preprocessing;
    this.#training.link.moveTo(env);
    this.#env = env;
    this.#envId = env.envId;
  }

  /** Changes options, except those of the network. Rates and coefficients may change during `learn`. */
  setOptions(changes: Given): void {
    this.#phase.checkAlive("setOptions()");
    const parts = this.#parts;
    const { optionSchema, liveOptions } = this.#algorithm;
    const options = changeOptions(optionSchema, parts.options, changes);
    checkFrozen(options, parts.policy);
    if (this.#env) {
      this.#algorithm.checkOptions(options, parts.policy, this.#env.numEnvs, parts.preprocessing);
    }
    const structural = structuralChanges(parts.options, options, liveOptions);
    const allowsBlas = this.#engines.avoidsBlas && (changes as Partial<ModelOptions>).blas;
    if (allowsBlas) structural.push("blas");
    if (structural.length > 0) {
      this.#phase.checkIdle(`setOptions({ ${structural.join(", ")} })`);
      this.#training.invalidate();
    }
    if (allowsBlas) this.#engines.avoidsBlas = false;
    if (options.seed !== parts.options.seed) parts.random.reseed(options.seed ?? randomSeed());
    if (options.engine !== parts.options.engine) this.#disposePredictor();
    parts.options = options;
    parts.missingFunctions = stillMissing(parts.missingFunctions, changes);
  }

  /** Copies of the parameters, by name. Dense weights are `[in, out]`. */
  getParameters(): Parameters {
    return this.#parts.store.get();
  }

  /** With `exactMatch: false`, sets those that the model has and leaves the rest. Shapes must match. */
  setParameters(parameters: GivenParameters, options: { exactMatch?: boolean } = NO_OPTIONS): void {
    this.#phase.checkAlive("setParameters()");
    checkKnownOptions("setParameters", options, ["exactMatch"]);
    const { exactMatch = true } = options;
    checkOption("setParameters", "exactMatch", exactMatch, BOOLEAN);
    this.#parts.store.set(parameters, exactMatch);
  }

  /** Frees the model's engines. It leaves the env open. */
  dispose(): void {
    if (this.#phase.isDisposed) return;
    this.#phase.dispose();
    this.#training.dispose();
    this.#disposePredictor();
  }

  /** For a family of algorithms that adds methods of its own. */
  protected get internals(): ModelInternals<Options> {
    return (this.#internals ??= {
      parts: this.#parts,
      training: this.#training,
      checkAlive: (call) => this.#phase.checkAlive(call),
      horizon: (end) =>
        scheduleHorizon(this.options, end, this.#algorithm.builtInSchedule?.(this.options)),
      exclusively: (call, work) => {
        this.#phase.begin(call);
        return work().finally(() => this.#phase.end());
      },
    });
  }

  /** A family may add to what its trainers are built from. */
  protected trainerSetup(setup: TrainerSetup<Options, Policy>): TrainerSetup<Options, Policy> {
    return setup;
  }

  /** More entries for the checkpoint. */
  protected ownState?(withReplayBuffer: boolean): Record<string, Serializable>;

  #restore({ state, envId }: SavedModel, given: unknown = NO_OPTIONS): void {
    const { env, forceReset, overrides } = readLoadOptions(given);
    this.#envId = envId;
    if (state.has("provenance"))
      this.#provenance = state.read("provenance", "a list", Array.isArray);
    state.restore("log", this.#log);
    if (state.has("engine")) this.#engines.setState(state.part("engine"));
    this.#training.setState(state.part("training"));
    if (forceReset) this.#training.link.saved = undefined;
    // The saved engine was a choice for another machine, if this one lacks it.
    if (!isInstalled(this.options.engine)) this.setOptions({ engine: "auto" } as Given);
    this.setOptions(overrides as Given);
    if (env !== undefined) this.setEnv(env);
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
      ...(this.#provenance.length > 0 && { provenance: this.#provenance }),
      ...saveParts(this.#parts),
      log: this.#log.getState(),
      engine: this.#engines.getState(),
      ...this.ownState?.(replayBuffer),
      training: await this.#training.getState(replayBuffer),
    }));
  }

  #trainingEnv(): VecEnv {
    if (!this.#env) {
      throw new UsageError(
        "This model was loaded without an env, so it cannot learn. " +
          "Load it with load(path, { env }), or call setEnv(env).",
      );
    }
    // Another model may have put its own statistics into the env's normaliser.
    this.setEnv(this.#env);
    return this.#env;
  }

  #createPredictor(): Predictor {
    this.#phase.checkAlive("predict()");
    const { options, policy, store } = this.#parts;
    const engine = createEngine(options.engine, { threads: 1, blas: false });
    return (this.#predictor = new Predictor(engine, policy, store));
  }

  #disposePredictor(): void {
    this.#predictor?.dispose();
    this.#predictor = undefined;
  }
}
