import type { Session } from "../../callbacks/session.js";
import { isThenable } from "../../core/and-then.js";
import type { Awaitable } from "../../vec-env/env.js";
import { Pacer } from "../../host/pacer.js";
import { BaseVecEnv } from "../../vec-env/stepping/base-vec-env.js";
import { checkRewards } from "../../vec-env/stepping/env-results.js";
import type { VecEnv, VecStepResult } from "../../vec-env/vec-env.js";
import { givenEnv, givenStep } from "../../vec-env/wrappers/vec/normalized-view.js";
import { ResumableTraining } from "./resumable-training.js";

/**
 * The loop that every synchronous algorithm runs: collect until an update is due, then update.
 * Its whole position is in `getState`, so a run can stop at any hook and go on, here or elsewhere.
 */
export class Training extends ResumableTraining {
  readonly #pacer = new Pacer();

  async prepare(env: VecEnv, session?: Session): Promise<void> {
    try {
      await this.safePoints.enter();
      // Counting on from the seed keeps a loaded run from replaying its first episodes.
      const seed =
        (this.setup.parts.random.seed + this.progress.timesteps) % Number.MAX_SAFE_INTEGER;
      const started = await this.link.start(env, seed, session);
      if (!started) return session?.stop();
      const { observations, isResumed } = started;
      const { learner } = await this.trainerFor(observations.size, !!observations.actionMasks);
      const collector = learner.feed.collector!;
      if (!isResumed) await collector.cutEpisodes();
      collector.observe(observations, env);
      await learner.feed.start?.();
    } finally {
      this.safePoints.leave();
    }
  }

  async run(env: VecEnv, session: Session): Promise<void> {
    try {
      await this.link.attend(env, this.#loop(env, session), session);
    } finally {
      this.safePoints.leave();
    }
  }

  async #loop(env: VecEnv, session: Session): Promise<void> {
    const { stepping } = this.link;
    const { progress, safePoints } = this;
    const { learner } = this.trainer!;
    const collector = learner.feed.collector!;
    const end = progress.budget!.timesteps;
    // Most calls below finish at once, and an await for each would cost more than a small step.
    let wait: Awaitable<void>;
    let previous: VecStepResult | undefined;
    while (progress.timesteps < end || collector.hasBegun) {
      if (!collector.hasBegun && (wait = session.rolloutStart())) await wait;
      while (!collector.isFull && !session.stopReason) {
        // A hook may have played on the training envs.
        if (!this.link.isAt(env)) {
          await this.prepare(env, session);
          if (session.stopReason) return;
        }
        if ((wait = safePoints.enter())) await wait;
        const acting = collector.act();
        const actions = isThenable(acting) ? await acting : acting;
        const call = stepping.begin("The env's step()");
        const result = await env.step(actions);
        if (!stepping.end(call)) return;
        checkRewards(result.rewards);
        const { actors } = this.link;
        this.link.advance(env, result.observations);
        if ((wait = collector.store(result))) await wait;
        // A collector needs a step's observations until it has stored the next. A hook may keep them.
        if (previous) BaseVecEnv.recycle(givenEnv(env), previous);
        previous = session.hasStepHook ? undefined : givenStep(result);
        progress.timesteps += actors;
        for (const info of result.infos) if (info.episode) progress.episodes++;
        safePoints.leave();
        if ((wait = session.step(givenStep(result), actions))) await wait;
        if ((wait = this.#pacer.tick())) await wait;
      }
      if (!session.stopReason && (wait = session.rolloutEnd())) await wait;
      if (session.stopReason) return;

      if ((wait = safePoints.enter())) await wait;
      if ((wait = collector.finish())) await wait;
      const metrics = await learner.update();
      safePoints.leave();
      if ((wait = session.update(metrics))) await wait;
      if (session.stopReason) return;
    }
  }
}
