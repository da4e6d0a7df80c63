import { isRecord } from "../../core/serializable.js";
import type { Session } from "../../callbacks/session.js";
import type { Serializable } from "../../core/serializable.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { Engine } from "../../compiler/engine.js";
import { EnvLink } from "./env-link.js";
import type { LinkState } from "./env-link.js";
import { Progress } from "./progress.js";
import type { RandomStreams } from "./random-streams.js";
import { SafePoints } from "./safe-points.js";
import { SavedState } from "../storage/saved-state.js";
import type { SavableTrainer } from "./trainer.js";

export interface TrainingSetup<Halves> {
  readonly random: RandomStreams;
  /** If `build` throws, its engine is freed, and it may be called again with another. */
  onNewEngine<Result>(nEnvs: number, build: (engine: Engine) => Result): Promise<Result>;
  createTrainer(engine: Engine, nEnvs: number, masked: boolean): Halves;
}

export type TrainingState = LinkState & {
  progress: Serializable;
  usesMasks: boolean;
  trainer: Serializable;
};

/** What a trainer was built on and for. */
interface Build {
  readonly engine: Engine;
  readonly nEnvs: number;
  readonly masked: boolean;
}

/** What training is apart from its loop: its progress, and a trainer that is built, saved and rebuilt. */
export abstract class ResumableTraining<Halves extends SavableTrainer = SavableTrainer> {
  readonly progress = new Progress();
  readonly link = new EnvLink();
  readonly safePoints = new SafePoints(() => this.link.isStalled);
  /** Whether the latest training was under action masks. */
  usesMasks = false;
  protected readonly setup: TrainingSetup<Halves>;
  protected trainer: (Halves & Build) | undefined;
  #isStale = false;
  /** A trainer's state while there is none to hold it. */
  #parked: Serializable;

  constructor(setup: TrainingSetup<Halves>) {
    this.setup = setup;
  }

  /** The next `prepare` compiles the programs anew, and carries the state over. */
  invalidate(): void {
    this.#isStale = true;
  }

  /** Brings the envs and the trainer to where training left off, or as near as can be, unless the session stops. */
  abstract prepare(env: VecEnv, session?: Session): Promise<void>;

  /** After `prepare`: trains until the budget is used or the session stops. */
  abstract run(env: VecEnv, session: Session): Promise<void>;

  /** Lets `work` use the trainer outside the loop. The envs are not touched. */
  async withTrainer<Result>(
    nEnvs: number | undefined,
    masked: boolean,
    work: (trainer: Halves) => Promise<Result>,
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
      this.#trainerState(withReplay),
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

  async #trainerState(withReplay = true): Promise<Serializable> {
    const parked = this.#parked;
    if (!this.trainer)
      return withReplay || !isRecord(parked) ? parked : { ...parked, replay: undefined };
    const { collector, learner, replay } = this.trainer;
    return {
      collector: collector.getState(),
      learner: await learner.getState(),
      replay: withReplay ? replay?.getState() : undefined,
    };
  }

  protected async trainerFor(nEnvs: number, masked: boolean): Promise<Halves> {
    const current = this.trainer;
    if (current?.nEnvs === nEnvs && current.masked === masked && !this.#isStale) return current;

    this.#parked = await this.#trainerState();
    this.#dropTrainer();
    this.trainer = await this.setup.onNewEngine(nEnvs, (engine) => {
      const halves = this.setup.createTrainer(engine, nEnvs, masked);
      const { collector, learner, replay } = halves;
      if (this.#parked !== undefined) {
        const saved = new SavedState(this.#parked, "model.training.trainer");
        // An imported model has only a learner's state.
        if (saved.has("collector")) collector.setState(saved.part("collector"));
        learner.setState(saved.part("learner"));
        if (saved.has("replay")) replay?.setState(saved.part("replay"));
      }
      return { ...halves, engine, nEnvs, masked };
    });
    this.#parked = undefined;
    this.#isStale = false;
    this.usesMasks = masked;
    return this.trainer;
  }
}
