import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Session } from "../../../callbacks/session.js";
import { OptionError, type Serializable } from "../../../core/index.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { Pacer } from "../../../host/pacer.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import type { ModelParts } from "../../model/model-parts.js";
import { ResumableTraining, type Trainer } from "../../training/resumable-training.js";
import { countWorkers, type ActorOptions, type ActorSource } from "../options.js";
import { loadTransforms } from "../actor/transforms.js";
import { LocalActors } from "../local/local-actors.js";
import { writeSpec } from "../messages/spec.js";
import type { RemoteActors } from "../transport.js";
import { actorCode } from "./actor-code.js";
import { actorEnvsOf } from "./actor-env-source.js";
import type { ActorEnvs } from "./actor-envs.js";
import { ActorPool } from "./actor-pool.js";
import { UnrollSteps } from "./unroll-steps.js";
import { SharedLearner } from "../shared/shared-learner.js";
import type { UnrollFeed } from "./unroll-feed.js";

/** A pool of actors, and how far the learner has come with its unrolls. It outlasts a `learn` call. */
interface Running {
  readonly envs: ActorEnvs;
  readonly trainer: Trainer;
  /** What takes the unrolls. */
  readonly sink: UnrollFeed | SharedLearner;
  readonly shared: SharedLearner | undefined;
  readonly pool: ActorPool;
  readonly steps: UnrollSteps;
  readonly remoteKey: string | undefined;
  /** The unrolls that the next update has been given. */
  added: number;
}

/** Ends the workers of a model that was dropped without `dispose`. */
const ABANDONED = new FinalizationRegistry((pool: ActorPool) => void pool.close());

/** The loop of asynchronous algorithms: tell the hooks of each unroll that arrives, then update. */
export class ActorTraining extends ResumableTraining {
  remote: RemoteActors | undefined;
  faults: readonly string[] = [];
  readonly trainedBy = (this.setup.algorithm.data as ActorSource).trainedBy;
  readonly #parts = this.setup.parts as ModelParts<ActorOptions>;
  readonly #pacer = new Pacer();
  #running: Running | undefined;
  #shared: SharedLearner | undefined;
  #needsNewActors = false;

  /** Workers have a copy of the options, so only coefficients can change under them. */
  override isLive(name: string): boolean {
    return (
      !!this.trainer?.learner.coefficients.names.includes(name) &&
      name !== "gamma" &&
      super.isLive(name)
    );
  }

  override invalidate(): void {
    super.invalidate();
    this.#needsNewActors = true;
  }

  async prepare(env: VecEnv): Promise<void> {
    const envs = actorEnvsOf(env)!;
    const running = this.#running;
    const isAsLeft =
      running?.envs === envs &&
      running.trainer === this.trainer &&
      running.remoteKey === this.remote?.key;
    if (isAsLeft && running.pool.isUsable && !this.#needsNewActors) return;
    await this.#stopActors();
    await this.link.adopt(env);
    // New actors begin a new run, for which a trainer must have nothing left from the old.
    super.invalidate();
    try {
      await this.safePoints.enter();
      await this.#startActors(envs);
    } finally {
      this.safePoints.leave();
    }
  }

  async run(_env: VecEnv, session: Session): Promise<void> {
    const { progress } = this;
    const running = this.#running!;
    const { pool, shared } = running;
    let wait: Awaitable<void>;
    pool.setActive(true);
    try {
      while (progress.timesteps < progress.budget!.timesteps || running.added > 0) {
        if (running.added === 0 && (wait = session.rolloutStart())) await wait;
        await this.#gather(running, session);
        if (!session.stopReason && (wait = session.rolloutEnd())) await wait;
        if (session.stopReason) return;
        if ((wait = session.update(await this.#update(running)))) await wait;
        if (session.stopReason) return;
      }
    } catch (error) {
      await this.#stopActors();
      throw error;
    } finally {
      shared?.allow(0);
      pool.setActive(false);
    }
  }

  override dispose(): void {
    void this.#stopActors();
    super.dispose();
  }

  protected override trainerState(withReplay?: boolean): Promise<Serializable> {
    if (this.#shared?.learner === this.trainer?.learner) this.#shared?.pull();
    return super.trainerState(withReplay);
  }

  /** Takes unrolls, and tells the session their steps, until an update is due or the session stops. */
  async #gather(running: Running, session: Session): Promise<void> {
    const { progress } = this;
    const { pool, steps, sink, shared } = running;
    let wait: Awaitable<void>;
    while (!session.stopReason) {
      if (!steps.isDone) {
        const result = steps.next(session.hasStepHook);
        progress.timesteps += result.dones.length;
        for (const info of result.infos) if (info.episode) progress.episodes++;
        if ((wait = session.step(result, steps.actions, steps.firstEnv))) await wait;
        continue;
      }
      if ((wait = this.#pacer.tick())) await wait;
      if (running.added === sink.rolloutsPerUpdate) return;
      shared?.allow(this.#unrollsWanted(pool), progress.remaining);
      const unroll = pool.take();
      if (unroll) {
        sink.add(unroll, running.added++);
        steps.begin(unroll);
      } else {
        await pool.queue.wait();
      }
    }
  }

  /** No more than the budget needs or the queue holds. A lost worker may have taken one with it. */
  #unrollsWanted({ format, losses }: ActorPool): number {
    const { budget, timesteps } = this.progress;
    const needed = Math.ceil(
      (budget!.timesteps - timesteps) / format.shape.nSteps / format.shape.nEnvs,
    );
    const { options } = this.#parts;
    return losses + Math.min(needed, options.queueSize + countWorkers(options));
  }

  async #update(running: Running): Promise<UpdateMetrics> {
    const { pool, trainer, shared } = running;
    try {
      const wait = this.safePoints.enter();
      if (wait) await wait;
      running.added = 0;
      const metrics = await (shared ?? trainer.learner).update();
      return { ...metrics, queueLength: pool.queue.length, workersLost: pool.losses };
    } finally {
      this.safePoints.leave();
    }
  }

  async #startActors(envs: ActorEnvs): Promise<void> {
    const parts = this.#parts;
    const { options } = parts;
    const { nSteps, envsPerWorker: nEnvs } = options;
    const { masked } = envs.plan.facts;
    const code = actorCode(parts, envs.plan.recipe, this.trainedBy);
    const copies = (await loadTransforms(code.augment, envs, masked)).length;
    const width = nEnvs * (1 + copies);
    const trainer = await this.trainerFor(width, masked);
    const shared = (this.#shared = this.trainedBy && new SharedLearner(trainer.learner, parts));
    const nMetrics = shared?.names.metrics.length ?? 0;
    const facts = { masked, copies, nMetrics, firstTimestep: this.progress.timesteps };
    const spec = await writeSpec(parts, facts, shared && this.setup.algorithm);

    const pool = new ActorPool(parts, spec, { nSteps, nEnvs, width, masked, nMetrics });
    const remoteKey = this.remote?.key;
    const remote = this.remote?.start(pool, code);
    if (remote) envs.checkNoneSet();
    await remote?.open?.();
    if (!remote && countWorkers(options) === 0) {
      throw new OptionError(
        "nWorkers is 0, and no other machine can join. Give it 1 or more, or give IMPALA's learn() the option redis.",
      );
    }
    const local = new LocalActors({
      run: pool,
      code,
      options,
      shared: shared?.open(pool.statistics),
      firstCalls: (index) => envs.attributeCalls(index * nEnvs, nEnvs),
    });
    if (shared) local.mayBeHeld = () => pool.queue.length > 1;
    pool.groups.push(local, ...(remote ? [remote] : []));
    pool.setActive(false);
    envs.workers = { local: local.workers, hasRemote: !!remote, close: pool.close.bind(pool) };
    ABANDONED.register(this, pool, pool);
    const spaces = {
      observationSpace: parts.preprocessing.shownSpace,
      actionSpace: envs.actionSpace,
    };
    const steps = new UnrollSteps(spaces, pool.format.shape);
    const sink = shared ?? (trainer.learner.feed as UnrollFeed);
    this.#running = { envs, trainer, sink, shared, pool, steps, remoteKey, added: 0 };
    this.#needsNewActors = false;
    this.faults = pool.faults;
  }

  async #stopActors(): Promise<void> {
    const running = this.#running;
    if (!running) return;
    this.#running = running.envs.workers = undefined;
    ABANDONED.unregister(running.pool);
    await running.pool.close();
  }
}
