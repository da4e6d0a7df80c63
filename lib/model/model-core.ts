import type { StopReason } from "../../callbacks/events.js";
import { TrainingLog } from "../../callbacks/logging/training-log.js";
import type { Model, SaveOptions } from "../../callbacks/model.js";
import { Session, checkLearnOptions } from "../../callbacks/session.js";
import type { LearnOptions } from "../../callbacks/session.js";
import {
  BOOLEAN,
  checkKnownOptions,
  checkNoneMissing,
  checkOption,
  givenOptions,
  stillMissing,
} from "../../core/options/index.js";
import { UsageError } from "../../core/errors.js";
import { randomSeed } from "../../core/random.js";
import type { Serializable } from "../../core/serializable.js";
import type { Policy } from "../../policies/policy.js";
import { distinctProvenance } from "../../vec-env/stepping/env-kind.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { learningView } from "../../vec-env/wrappers/vec/normalized-view.js";
import { Player } from "../../core/acting/player.js";
import type { Playing } from "../../core/acting/player.js";
import { Predictor } from "../acting/predictor.js";
import { canStart } from "../../compiler/create-engine.js";
import type { ResumableTraining, TrainingSetup } from "../training/resumable-training.js";
import type { Trainer, TrainerSetup } from "../training/trainer.js";
import { Training } from "../training/training.js";
import type { Algorithm } from "./algorithm.js";
import { checkHasCode } from "./custom/custom-part.js";
import type { PolicySource } from "./custom/given-code.js";
import { readLoadOptions } from "./loading.js";
import { fitEnv, toTrainingEnv } from "./model-env.js";
import type { EnvLike } from "./model-env.js";
import type { ModelOptions } from "./model-options.js";
import { checkSameUnits, followOptions } from "./normalizing.js";
import { newParts, restoreParts, saveParts } from "./model-parts.js";
import type { ModelParts } from "./model-parts.js";
import { ModelPhase } from "./model-phase.js";
import { ModelSchedules } from "./model-schedules.js";
import {
  changeOptions,
  checkEffects,
  checkFrozen,
  checkLogName,
  structuralChanges,
} from "./option-checks.js";
import { SavedModel } from "./saved-model.js";
import type { ModelState } from "./saved-model.js";
import { ModelEngines } from "./model-engines.js";
import { estimateWorkload } from "./workload.js";

/** What a model's class may add to what all algorithms do. */
export interface ModelExtensions<Options> {
  trainerSetup(setup: TrainerSetup<Options, Policy>): TrainerSetup<Options, Policy>;
  ownState(withReplayBuffer: boolean): Record<string, Serializable> | undefined;
}

/** A model's state, and all that changes it. `BaseModel` is its public face. */
export class ModelCore<Options extends ModelOptions> {
  readonly parts: ModelParts<Options>;
  readonly training: ResumableTraining;
  readonly schedules: ModelSchedules<Options>;
  readonly playing: Playing;
  readonly player: Player;
  readonly log: TrainingLog;
  env: VecEnv | undefined;
  envId: string | undefined;
  provenance: readonly Serializable[] = [];
  stopReason: StopReason | undefined;
  readonly #model: Model;
  readonly #algorithm: Algorithm<Options>;
  readonly #extensions: ModelExtensions<Options>;
  readonly engines = new ModelEngines();
  readonly #phase = new ModelPhase();
  #predictor: Predictor | undefined;
  /** Of the `learn` call that is running. */
  #lastTimestep: number | undefined;

  constructor(
    model: Model,
    algorithm: Algorithm<Options>,
    extensions: ModelExtensions<Options>,
    given: { policy: PolicySource; env: unknown; options: unknown },
  ) {
    const { policy, env, options } = given;
    this.#model = model;
    this.#algorithm = algorithm;
    this.#extensions = extensions;
    const source = env instanceof SavedModel ? env : this.#toTrainingEnv(env);
    const parts =
      source instanceof SavedModel
        ? restoreParts(algorithm, source, options)
        : newParts(algorithm, policy, source, options);
    this.parts = parts;
    this.log = new TrainingLog(model);
    this.training = this.#createTraining();
    this.schedules = new ModelSchedules(algorithm, parts, this.training.progress);
    this.playing = {
      policy: parts.policy,
      preprocessing: () => parts.preprocessing,
      wrapping: () => parts.wrapping,
      usesMasks: () => this.training.usesMasks,
    };
    this.player = new Player({
      ...this.playing,
      random: parts.random,
      actor: () => this.predictor,
    });
    if (source instanceof SavedModel) this.#restore(source, options);
    else {
      checkEffects(algorithm, parts, options);
      this.setEnv(source);
      this.provenance = source.provenance ?? [];
      this.schedules.aim();
    }
    checkFrozen(parts.options, parts.policy);
  }

  get predictor(): Predictor {
    return this.#predictor ?? this.#createPredictor();
  }

  async learn(timesteps: number | undefined, options: LearnOptions): Promise<void> {
    this.#phase.checkIdle("learn()");
    checkLearnOptions(options);
    checkLogName(options, this.parts.options);
    checkNoneMissing(this.parts.missingFunctions);
    const training = this.training;
    const budget = training.progress.plan(timesteps, options.maxEpisodes);
    this.schedules.checkEnd(budget.timesteps);
    const env = this.#trainingEnv();
    const maxEpisodes = budget.episodes - training.progress.episodes;
    if (maxEpisodes <= 0) {
      this.stopReason = "episodes";
      return;
    }

    const session = new Session(
      {
        model: this.#model,
        env,
        log: this.log,
        endTimestep: budget.timesteps,
        defaultLogInterval:
          this.#algorithm.logIntervalFor?.(this.parts.options) ?? this.#algorithm.logInterval,
      },
      maxEpisodes < Infinity ? { ...options, maxEpisodes } : options,
    );
    this.#phase.begin("learn()");
    this.stopReason = undefined;
    this.#lastTimestep = budget.timesteps;
    try {
      const view = learningView(env, this.parts.preprocessing);
      await training.prepare(view, session);
      this.schedules.beginCall(budget.timesteps);
      training.progress.budget = budget;
      this.provenance = distinctProvenance([...this.provenance, ...(env.provenance ?? [])]);
      this.stopReason = await session.run(() => training.run(view, session));
    } finally {
      this.stopReason ??= "error";
      this.#lastTimestep = undefined;
      this.#phase.end();
    }
  }

  setEnv(given: unknown): void {
    this.#phase.checkIdle("setEnv()");
    const parts = this.parts;
    const vecEnv = this.#toTrainingEnv(given, parts.options);
    this.#algorithm.checkOptions(parts.options, parts.policy, vecEnv.numEnvs, parts.preprocessing);
    const { env, preprocessing, wrapping } = fitEnv(vecEnv, parts.policy, parts.preprocessing);
    parts.preprocessing = preprocessing;
    parts.wrapping = wrapping;
    this.training.link.moveTo(learningView(env, preprocessing));
    this.env = env;
    this.envId = env.envId;
  }

  setOptions(changes: unknown): void {
    this.#phase.checkAlive("setOptions()");
    const parts = this.parts;
    const { optionSchema, liveOptions } = this.#algorithm;
    const options = changeOptions(optionSchema, parts.options, changes);
    checkEffects(this.#algorithm, parts, changes, options);
    checkFrozen(options, parts.policy);
    checkSameUnits(parts.preprocessing, parts.options, options);
    if (this.env) {
      this.#algorithm.checkOptions(options, parts.policy, this.env.numEnvs, parts.preprocessing);
    }
    if (this.#lastTimestep !== undefined) this.schedules.checkEnd(this.#lastTimestep, options);
    const structural = structuralChanges(parts.options, options, liveOptions);
    const allowsBlas = this.engines.avoidsBlas && (changes as Partial<ModelOptions>).blas;
    if (allowsBlas) structural.push("blas");
    if (structural.length > 0) {
      this.#phase.checkIdle(`setOptions({ ${structural.join(", ")} })`);
      this.training.invalidate();
    }
    if (allowsBlas) this.engines.avoidsBlas = false;
    if (options.seed !== parts.options.seed) parts.random.reseed(options.seed ?? randomSeed());
    if (options.engine !== parts.options.engine) {
      this.engines.kept = undefined;
      this.#disposePredictor();
    }
    const { options: before, missingFunctions } = parts;
    parts.options = options;
    followOptions(parts.preprocessing, options, parts.policy);
    parts.missingFunctions = stillMissing(missingFunctions, changes);
    const named = givenOptions(optionSchema, changes)
      .filter(({ isCopied }) => !isCopied)
      .map(({ path }) => path[0]);
    this.schedules.follow(before, named, missingFunctions);
  }

  dispose(): void {
    if (this.#phase.isDisposed) return;
    this.#phase.dispose();
    this.training.dispose();
    this.#disposePredictor();
  }

  readonly checkAlive = (call: string): void => this.#phase.checkAlive(call);

  /** Runs `work` as `learn` runs: nothing else may train, or change the programs, meanwhile. */
  readonly exclusively = <Result>(call: string, work: () => Promise<Result>): Promise<Result> => {
    this.#phase.begin(call);
    return work().finally(() => this.#phase.end());
  };

  snapshot(given: SaveOptions): Promise<ModelState> {
    this.#phase.checkAlive("save()");
    checkKnownOptions("save", given, ["replayBuffer"]);
    const { replayBuffer = true } = given;
    checkOption("save", "replayBuffer", replayBuffer, BOOLEAN);
    const { safePoints } = this.training;
    return safePoints.snapshot(async () => ({
      algorithm: this.#model.algorithm,
      envId: this.envId,
      ...(this.provenance.length > 0 && { provenance: this.provenance }),
      ...saveParts(this.#algorithm, this.parts),
      log: this.log.getState(),
      engine: this.engines.getState(),
      ...this.#extensions.ownState(replayBuffer),
      training: await this.training.getState(replayBuffer),
    }));
  }

  #createTraining(): ResumableTraining {
    const { parts } = this;
    const { policy, store, random } = parts;
    const setup: TrainingSetup<Trainer> = {
      random,
      onNewEngine: (nEnvs, build) => {
        checkHasCode(parts.custom);
        const workload = estimateWorkload(store.specs, parts.options, nEnvs);
        return this.engines.start(parts.options, workload, build);
      },
      createTrainer: (engine, nEnvs, masked) => {
        const plain = {
          engine,
          policy,
          store,
          random,
          nEnvs,
          masked,
          options: () => parts.options,
        };
        return this.#algorithm.createTrainer(this.#extensions.trainerSetup(plain));
      },
    };
    return this.#algorithm.createTraining?.(setup, parts) ?? new Training(setup);
  }

  #toTrainingEnv(given: unknown, options?: Options): VecEnv {
    return this.#algorithm.toTrainingEnv?.(given, options) ?? toTrainingEnv(given as EnvLike);
  }

  #restore({ state, envId }: SavedModel, given: unknown = {}): void {
    const { env, forceReset, overrides } = readLoadOptions(given);
    this.envId = envId;
    if (state.has("provenance"))
      this.provenance = state.read<Serializable[]>("provenance", "a list", Array.isArray);
    state.restore("log", this.log);
    if (state.has("engine")) this.engines.setState(state.part("engine"));
    this.training.setState(state.part("training"));
    this.schedules.aim();
    if (forceReset) this.training.link.saved = undefined;
    // The saved engine was a choice for another machine, if this one lacks it.
    if (!canStart(this.parts.options.engine)) this.setOptions({ engine: "auto" });
    this.setOptions(overrides);
    if (env !== undefined) this.setEnv(env);
  }

  #trainingEnv(): VecEnv {
    if (!this.env) {
      throw new UsageError(
        "This model was loaded without an env, so it cannot learn. " +
          "Load it with load(path, { env }), or call setEnv(env).",
      );
    }
    // Another model may have put its own statistics into the env's normaliser.
    this.setEnv(this.env);
    return this.env;
  }

  #createPredictor(): Predictor {
    this.#phase.checkAlive("predict()");
    const { options, policy, store } = this.parts;
    const engine = this.engines.forActing(options);
    return (this.#predictor = new Predictor(engine, policy, store));
  }

  #disposePredictor(): void {
    this.#predictor?.dispose();
    this.#predictor = undefined;
  }
}
