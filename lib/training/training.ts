import type { Session } from "../../callbacks/session.js";
import type { Serializable } from "../../core/serializable.js";
import { isThenable } from "../../vec-env/and-then.js";
import type { Awaitable } from "../../vec-env/env.js";
import { Pacer } from "../../vec-env/pacer.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import type { Engine } from "../compiler/engine.js";
import { isRecord } from "../options/resolve.js";
import { EnvLink } from "./env-link.js";
import { Progress } from "./progress.js";
import type { RandomStreams } from "./random-streams.js";
import { SafePoints } from "./safe-points.js";
import { SavedState } from "./saved-state.js";
import type { Trainer } from "./trainer.js";

export interface TrainingSetup {
  readonly random: RandomStreams;
  /** If `build` throws, its engine is freed, and it may be called again with another. */
  onNewEngine<Result>(nEnvs: number, build: (engine: Engine) => Result): Promise<Result>;
  createTrainer(engine: Engine, nEnvs: number, masked: boolean): Trainer;
}

export type TrainingState = {
  progress: Serializable;
  usesMasks: boolean;
  trainer: Serializable;
  envs?: Serializable;
  /** Why `envs` is missing, where the envs offer a state but failed to give it. */
  envFailure?: string;
};

interface ActiveTrainer extends Trainer {
  readonly engine: Engine;
  readonly nEnvs: number;
  readonly masked: boolean;
}

/**
 * The loop that every synchronous algorithm runs: collect until an update is due, then update.
 * Its whole position is in `getState`, so a run can stop at any hook and go on, here or elsewhere.
 */
export class Training {
  readonly progress = new Progress();
  readonly link = new EnvLink();
  readonly safePoints = new SafePoints();
  /** Whether the latest training was under action masks. */
  usesMasks = false;
  readonly #setup: TrainingSetup;
  readonly #pacer = new Pacer();
  #trainer: ActiveTrainer | undefined;
  #isStale = false;
  /** A trainer's state while there is none to hold it. */
  #parked: Serializable;

  constructor(setup: TrainingSetup) {
    this.#setup = setup;
  }

  /** The next `prepare` compiles the programs anew, and carries the state over. */
  invalidate(): void {
    this.#isStale = true;
  }

  /** Brings the envs and the trainer to where training left off, or as near as can be. */
  async prepare(env: VecEnv): Promise<void> {
    try {
      await this.safePoints.enter();
      const resumed = await this.link.resume(env);
      // Counting on from the seed keeps a loaded run from replaying its first episodes.
      const seed = (this.#setup.random.seed + this.progress.timesteps) % Number.MAX_SAFE_INTEGER;
      const observations = resumed ?? (await this.link.reset(env, seed));
      const { collector } = await this.#trainerFor(observations.size, !!observations.actionMasks);
      if (!resumed) await collector.cutEpisodes();
      collector.observe(observations);
    } finally {
      this.safePoints.leave();
    }
  }

  /** After `prepare`: trains until the budget is used or the session stops. Schedules span `horizon`. */
  async run(env: VecEnv, session: Session, horizon: number): Promise<void> {
    const { progress, safePoints } = this;
    const { collector, learner } = this.#trainer!;
    const end = progress.budget!.timesteps;
    // Most calls below finish at once, and an await for each would cost more than a small step.
    let wait: Awaitable<void>;
    try {
      while (progress.timesteps < end || collector.hasBegun) {
        if (!collector.hasBegun && (wait = session.rolloutStart())) await wait;
        while (!collector.isFull && !session.stopReason) {
          // A hook may have played on the training envs.
          if (!this.link.isAt(env)) await this.prepare(env);
          if ((wait = safePoints.enter())) await wait;
          const acting = collector.act();
          const actions = isThenable(acting) ? await acting : acting;
          const result = await env.step(actions);
          this.link.advance(env, result.observations);
          if ((wait = collector.store(result))) await wait;
          progress.timesteps += result.dones.length;
          for (const info of result.infos) if (info.episode) progress.episodes++;
          safePoints.leave();
          if ((wait = session.step(result, actions))) await wait;
          if ((wait = this.#pacer.tick())) await wait;
        }
        if (!session.stopReason && (wait = session.rolloutEnd())) await wait;
        if (session.stopReason) return;

        if ((wait = safePoints.enter())) await wait;
        if ((wait = collector.finish())) await wait;
        const metrics = await learner.update(1 - progress.timesteps / horizon);
        safePoints.leave();
        if ((wait = session.update(metrics))) await wait;
        if (session.stopReason) return;
      }
    } finally {
      safePoints.leave();
    }
  }

  /** Lets `work` use the trainer outside the loop. The envs are not touched. */
  async withTrainer<Result>(
    nEnvs: number | undefined,
    masked: boolean,
    work: (trainer: Trainer) => Promise<Result>,
  ): Promise<Result> {
    try {
      await this.safePoints.enter();
      return await work(await this.#trainerFor(nEnvs ?? 1, masked));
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
    if (!saved.has("envs")) return;
    const envs = saved.part("envs");
    this.link.saved = {
      envId: envs.has("envId") ? envs.text("envId") : undefined,
      state: envs.raw("state") as Serializable,
    };
  }

  dispose(): void {
    this.#trainer?.engine.dispose();
    this.#trainer = undefined;
  }

  async #trainerState(withReplay = true): Promise<Serializable> {
    const parked = this.#parked;
    if (!this.#trainer)
      return withReplay || !isRecord(parked) ? parked : { ...parked, replay: undefined };
    const { collector, learner, replay } = this.#trainer;
    return {
      collector: collector.getState(),
      learner: await learner.getState(),
      replay: withReplay ? replay?.getState() : undefined,
    };
  }

  async #trainerFor(nEnvs: number, masked: boolean): Promise<Trainer> {
    const current = this.#trainer;
    if (current?.nEnvs === nEnvs && current.masked === masked && !this.#isStale) return current;

    this.#parked = await this.#trainerState();
    this.dispose();
    this.#trainer = await this.#setup.onNewEngine(nEnvs, (engine) => {
      const { collector, learner, replay } = this.#setup.createTrainer(engine, nEnvs, masked);
      if (this.#parked !== undefined) {
        const saved = new SavedState(this.#parked, "model.training.trainer");
        collector.setState(saved.part("collector"));
        learner.setState(saved.part("learner"));
        if (saved.has("replay")) replay?.setState(saved.part("replay"));
      }
      return { collector, learner, replay, engine, nEnvs, masked };
    });
    this.#parked = undefined;
    this.#isStale = false;
    this.usesMasks = masked;
    return this.#trainer;
  }
}
