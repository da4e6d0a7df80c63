import { UsageError, findNonFinite, messageOf } from "../../core/index.js";
import type { Batch, Serializable } from "../../core/index.js";
import { emitWarning } from "../../host/platform.js";
import { awaitPendingCall, notePendingCall } from "../../vec-env/pending-call.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { GAVE_UP, PATIENCE_MS, Wait, within, type Limits } from "../../vec-env/waiting.js";
import type { SavedState } from "../storage/saved-state.js";
import { splitTree } from "../storage/tree.js";
import { observationError } from "./divergence.js";
import {
  getSettings,
  pendingSettings,
  readSettings,
  restoreAttributes,
  resumeEpisodes,
  startEpisodes,
} from "./env-resuming.js";
import type { EnvSettings, SavedEpisodes } from "./env-resuming.js";
import { noteWrapperStarts } from "./wrapper-states.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";

/** What a checkpoint holds of the envs. */
export type LinkState = {
  envs?: SavedEpisodes;
  envSettings?: Serializable;
  /** Why `envs` is missing, where the envs offer a state but failed to give it. */
  envFailure?: string;
  /** Why `envs` is missing, where something befell the run. */
  lostEpisodes?: string;
};

const HUNG = "its envs did not answer";
const FAILED = "its envs had failed";

/** Remembers where training left the envs, so that running episodes go on where they can. */
export class EnvLink {
  /** From a checkpoint, until it is restored to an env or found not to fit. */
  saved: SavedEpisodes | undefined;
  /** Why the episodes that were running could not be saved, or not be gone on with. */
  lostEpisodes: string | undefined;
  /** The loop's wait for a step. */
  readonly stepping = new Wait("vecEnv");
  readonly #starting = new Wait("vecEnv");
  /** From a checkpoint, until training begins. */
  #settings: EnvSettings | undefined;
  /** The model's env, which is `#env` too once training has touched it. */
  #given: VecEnv | undefined;
  #env: VecEnv | undefined;
  #revision = -1;
  #observations: Batch | undefined;
  /** What has befallen the envs since training last began, if anything. */
  #mishap: string | undefined;
  #slowestStateMs = 0;
  #isStateOverdue = false;

  /** Whether training has waited so long for the envs that they may never answer. */
  get isStalled(): boolean {
    return this.stepping.isOverdue || this.#starting.isOverdue;
  }

  /** The timesteps that the envs' next step takes: one for each row that acts. */
  get actors(): number {
    const { acting, size } = this.#observations!;
    let count = acting ? 0 : size;
    for (let row = 0; acting && row < size; row++) count += acting[row];
    return count;
  }

  /** Whether `env` is as training left it. */
  isAt(env: VecEnv): boolean {
    return env === this.#env && env.revision === this.#revision && !this.#mishap;
  }

  /** Training has moved to `env`, so where it left any other no longer matters. */
  moveTo(env: VecEnv): void {
    this.#given = env;
    if (env === this.#env || !this.#env) return;
    this.#env = this.#mishap = undefined;
    this.#isStateOverdue = false;
  }

  /** Accepts what `env` has just returned. */
  advance(env: VecEnv, observations: Batch): void {
    const bad = findNonFinite(observations);
    if (bad) throw observationError(bad.row, bad.what);
    this.#env = env;
    this.#revision = env.revision;
    this.#observations = observations;
  }

  /** Runs a loop that marks its steps in `stepping`. A stop ends it even if a step never does. */
  async attend(env: VecEnv, loop: Promise<void>, limits: Limits): Promise<void> {
    try {
      if ((await this.stepping.watch(loop, limits)) === GAVE_UP) this.#giveUp(env, loop);
    } catch (error) {
      if (!this.isAt(env)) this.#mishap ??= FAILED;
      throw error;
    }
  }

  /**
   * Brings `env` to where training left off, or starts new episodes with `seed`. Gives nothing if a
   * stop came while the envs did not answer.
   */
  async start(
    env: VecEnv,
    seed: number,
    limits: Limits | undefined,
  ): Promise<{ observations: Batch; isResumed: boolean } | undefined> {
    if (this.isAt(env)) {
      this.lostEpisodes = undefined;
      return { observations: this.#observations!, isResumed: true };
    }
    const { saved } = this;
    const settings = this.#settings;
    const work = (async () => {
      await awaitPendingCall(env);
      noteWrapperStarts(env);
      const resumed = await resumeEpisodes(env, saved, settings);
      return {
        observations: resumed ?? (await startEpisodes(env, seed, settings)),
        isResumed: !!resumed,
      };
    })();
    this.#starting.begin(saved ? "The env's reset() or setState()" : "The env's reset()");
    const started = await this.#starting.watch(work, limits).catch((error: unknown) => {
      // So that the next call starts new episodes.
      this.saved = undefined;
      throw error;
    });
    if (started === GAVE_UP) return void this.#giveUp(env, work);

    const lost =
      saved?.state !== undefined
        ? "the envs are not the ones that were saved"
        : (this.#mishap ?? (this.#env ? "the envs were played on" : this.lostEpisodes));
    this.lostEpisodes = started.isResumed
      ? undefined
      : (lost ?? ((saved ?? settings) && "the envs' state was not saved"));
    this.saved = this.#settings = this.#mishap = undefined;
    if (!started.observations.acting && worldsOf(env)) {
      throw new UsageError(
        "A wrapper has replaced the worlds' observations, and lost which agents are acting. Call " +
          "batch.standFor(observations) on each new Batch, or base it on VecObservationWrapper.",
      );
    }
    this.advance(env, started.observations);
    return started;
  }

  /** For envs that workers step. They have no episodes to go on with. */
  async adopt(env: VecEnv): Promise<void> {
    await restoreAttributes(env, this.#settings);
    this.#settings = undefined;
    this.#env = env;
    this.#revision = env.revision;
  }

  async getState(): Promise<LinkState> {
    const env = this.#env;
    const envSettings = (
      env ? getSettings(env) : pendingSettings(this.#given, this.#settings)
    ) as Serializable;
    const state = env ? await this.#episodesOf(env) : { envs: this.saved };
    const lostEpisodes = env || this.saved ? undefined : this.lostEpisodes;
    return { ...(envSettings && { envSettings }), ...(lostEpisodes && { lostEpisodes }), ...state };
  }

  setState(saved: SavedState): void {
    if (saved.has("envSettings")) this.#settings = readSettings(saved.part("envSettings"));
    if (saved.has("lostEpisodes")) this.lostEpisodes = saved.text("lostEpisodes");
    if (!saved.has("envs")) return;
    const envs = saved.part("envs");
    this.saved = {
      envId: envs.has("envId") ? envs.text("envId") : undefined,
      state: envs.raw("state") as Serializable,
    };
  }

  /** The state of the envs, if it is one that training can go on from, or why it cannot be had. */
  async #episodesOf(env: VecEnv): Promise<LinkState> {
    if (this.#mishap) return { lostEpisodes: this.#mishap };
    if (this.isStalled || this.#isStateOverdue) return unanswered();
    if (!this.isAt(env)) return { lostEpisodes: "the envs were played on" };
    try {
      const state = await this.#askState(env);
      if (state === GAVE_UP) return unanswered();
      splitTree(state); // Throws on what a checkpoint cannot hold.
      return { envs: { envId: env.envId, state } };
    } catch (error) {
      // The envs must never cost the user the model. Closed ones are not even a fault.
      if (error instanceof UsageError) return { lostEpisodes: "its envs were closed" };
      return { envFailure: messageOf(error), lostEpisodes: FAILED };
    }
  }

  async #askState(env: VecEnv): Promise<Serializable | typeof GAVE_UP> {
    const began = performance.now();
    const asking = (async () => {
      try {
        return await env.getState();
      } finally {
        this.#slowestStateMs = Math.max(this.#slowestStateMs, performance.now() - began);
        this.#isStateOverdue = false;
      }
    })();
    const wait = new Wait("vecEnv");
    wait.longestMs = Math.max(this.#slowestStateMs, this.stepping.longestMs);
    wait.begin("The env's getState()");
    const state = await wait.watch(asking, within(PATIENCE_MS));
    this.#isStateOverdue = state === GAVE_UP;
    return state;
  }

  #giveUp(env: VecEnv, work: Promise<unknown>): void {
    notePendingCall(env, work);
    if (this.#env) this.#mishap = HUNG;
    emitWarning(
      "Training has stopped without waiting any longer for the env, which did not answer. The " +
        "model is whole and can be saved, but it will go on with new episodes.",
      "learn",
    );
  }
}

function unanswered(): LinkState {
  emitWarning(
    "The env did not answer in time, so the model is saved without the env's state, and will go " +
      "on with new episodes.",
    "save",
  );
  return { lostEpisodes: HUNG };
}
