import { isRecord, type Serializable } from "../../core/serializable.js";
import type { Session } from "../../callbacks/session.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { Engine } from "../../compiler/engine.js";
import { EnvLink, type LinkState } from "./env-link.js";
import { Progress } from "./progress.js";
import { SafePoints } from "./safe-points.js";
import { SavedState } from "../storage/saved-state.js";
import type { FeedSetup } from "../data/data-source.js";
import { Learner } from "../learner/learner.js";
import { optimizerOf, type Algorithm } from "../model/algorithm.js";
import { checkHasCode } from "../model/custom/custom-part.js";
import type { ModelEngines } from "../model/model-engines.js";
import type { ModelOptions } from "../model/model-options.js";
import type { ModelParts } from "../model/model-parts.js";
import { estimateWorkload } from "../model/workload.js";

export interface TrainingSetup {
  readonly algorithm: Algorithm;
  readonly parts: ModelParts;
  readonly engines: ModelEngines;
  /** What the model's class adds to the setup of its data. */
  extendSetup(setup: FeedSetup): FeedSetup;
}

export type TrainingState = LinkState & {
  progress: Serializable;
  usesMasks: boolean;
  trainer: Serializable;
};

/** A learner with its data, and what it was built on and for. The first `learn` builds it, and later ones reuse it. */
export interface Trainer {
  readonly learner: Learner;
  readonly engine: Engine;
  readonly nEnvs: number;
  readonly masked: boolean;
}

/** What training is apart from its loop: its progress, and a trainer that is built, saved and rebuilt. */
export abstract class ResumableTraining {
  readonly progress = new Progress();
  readonly link = new EnvLink();
  readonly safePoints = new SafePoints(() => this.link.isStalled);
  /** Whether the latest training was under action masks. */
  usesMasks = false;
  protected readonly setup: TrainingSetup;
  protected trainer: Trainer | undefined;
  #isStale = false;
  #manyAgents = false;
  /** A trainer's state while there is none to hold it. */
  #parked: Serializable;

  constructor(setup: TrainingSetup) {
    this.setup = setup;
  }

  /** The next `prepare` compiles the programs anew, and carries the state over. */
  invalidate(): void {
    this.#isStale = true;
  }

  /** Says whether the model's env has many agents. */
  setManyAgents(manyAgents: boolean): void {
    this.#isStale ||= manyAgents !== this.#manyAgents;
    this.#manyAgents = manyAgents;
  }

  /** Whether one of the algorithm's own options can change without new programs. */
  isLive(name: string): boolean {
    return !this.trainer?.learner.fixedOptions.has(name);
  }

  /** Brings the envs and the trainer to where training left off, or as near as can be, unless the session stops. */
  abstract prepare(env: VecEnv, session?: Session): Promise<void>;

  /** After `prepare`: trains until the budget is used or the session stops. */
  abstract run(env: VecEnv, session: Session): Promise<void>;

  /** Lets `work` use the trainer outside the loop. The envs are not touched. */
  async withTrainer<Result>(
    nEnvs: number | undefined,
    masked: boolean,
    work: (trainer: Trainer) => Promise<Result>,
  ): Promise<Result> {
    try {
      await this.safePoints.enter();
      return await work(await this.trainerFor(nEnvs ?? 1, masked));
    } finally {
      this.safePoints.leave();
    }
  }

  /** Call it within `safePoints.snapshot`. */
  async getState(withReplay: boolean): Promise<TrainingState> {
    const known = { progress: this.progress.getState(), usesMasks: this.usesMasks };
    const [trainer, envs] = await Promise.all([
      this.trainerState(withReplay),
      this.link.getState(),
    ]);
    return { ...known, trainer, ...envs };
  }

  /** The states of the trainer and the envs are checked when `prepare` has them to restore to. */
  setState(saved: SavedState): void {
    this.progress.setState(saved.part("progress"));
    this.usesMasks = saved.flag("usesMasks");
    this.#parked = saved.raw("trainer") as Serializable;
    this.link.setState(saved);
  }

  dispose(): void {
    this.#dropTrainer();
  }

  #dropTrainer(): void {
    this.trainer?.engine.dispose();
    this.trainer = undefined;
  }

  protected async trainerState(withReplay = true): Promise<Serializable> {
    const parked = this.#parked;
    if (!this.trainer)
      return withReplay || !isRecord(parked) ? parked : { ...parked, replay: undefined };
    const { learner } = this.trainer;
    const { collector, replay } = learner.feed;
    return {
      collector: collector?.getState(),
      learner: await learner.getState(),
      replay: withReplay ? replay?.getState() : undefined,
    };
  }

  protected async trainerFor(nEnvs: number, masked: boolean): Promise<Trainer> {
    const current = this.trainer;
    if (current?.nEnvs === nEnvs && current.masked === masked && !this.#isStale) return current;

    this.#parked = await this.trainerState();
    this.#dropTrainer();
    const { parts, engines } = this.setup;
    checkHasCode(parts.custom);
    const workload = estimateWorkload(parts.store.specs, parts.options, nEnvs);
    // If building throws, its engine is freed, and it may be tried again on another.
    this.trainer = await engines.start(parts.options, workload, (engine) => {
      const learner = this.#createLearner(engine, nEnvs, masked);
      const { collector, replay } = learner.feed;
      if (this.#parked !== undefined) {
        const saved = new SavedState(this.#parked, "model.training.trainer");
        // An imported model has only a learner's state.
        if (saved.has("collector")) collector?.setState(saved.part("collector"));
        learner.setState(saved.part("learner"));
        if (saved.has("replay")) replay?.setState(saved.part("replay"));
      }
      return { learner, engine, nEnvs, masked };
    });
    this.#parked = undefined;
    this.#isStale = false;
    this.usesMasks = masked;
    return this.trainer;
  }

  #createLearner(engine: Engine, nEnvs: number, masked: boolean): Learner {
    const { algorithm, parts } = this.setup;
    const { policy, store, random } = parts;
    const known = { algorithm: parts.algorithm, engine, policy, store, random, nEnvs, masked };
    return new Learner(
      {
        ...known,
        manyAgents: this.#manyAgents,
        preprocessing: parts.preprocessing,
        progress: this.progress,
        options: () => parts.options,
      },
      {
        update: algorithm.update,
        open: (setup) => algorithm.data.open(this.setup.extendSetup(setup) as FeedSetup<never>),
        optimizer: (options) => optimizerOf(algorithm, options as ModelOptions),
      },
    );
  }
}
