import type { Batch } from "../../core/batch.js";
import { UsageError, messageOf } from "../../core/errors.js";
import { findNonFinite } from "../../core/non-finite.js";
import type { Serializable } from "../../core/serializable.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { splitTree } from "../storage/tree.js";
import { observationError } from "./divergence.js";

/** Remembers where training left the envs, so that running episodes go on where they can. */
export class EnvLink {
  /** From a checkpoint, until it is restored to an env or found not to fit. */
  saved: { envId: string | undefined; state: Serializable } | undefined;
  /** Why the episodes that were running could not be saved, or not be gone on with. */
  lostEpisodes: string | undefined;
  #env: VecEnv | undefined;
  #revision = -1;
  #observations: Batch | undefined;

  /** Whether `env` is as training left it. */
  isAt(env: VecEnv): boolean {
    return env === this.#env && env.revision === this.#revision;
  }

  /** Training has moved to `env`, so where it left any other no longer matters. */
  moveTo(env: VecEnv): void {
    if (env !== this.#env) this.#env = undefined;
  }

  /** Accepts what `env` has just returned. */
  advance(env: VecEnv, observations: Batch): void {
    const bad = findNonFinite(observations);
    if (bad) throw observationError(bad.row, bad.what);
    this.#env = env;
    this.#revision = env.revision;
    this.#observations = observations;
  }

  /** The observations to go on from, or nothing if the episodes that were running are lost. */
  async resume(env: VecEnv): Promise<Batch | undefined> {
    if (this.isAt(env)) return this.#observations;
    const { saved } = this;
    if (saved?.state === undefined || saved.envId !== env.envId) return undefined;
    // Dropped first, so that after an error here the next call starts new episodes.
    this.saved = undefined;
    try {
      this.advance(env, await env.setState(saved.state));
      return this.#observations;
    } catch (error) {
      // The state is that of other envs, which is no fault: the model has moved to a new task.
      if (error instanceof UsageError) return undefined;
      throw error;
    }
  }

  /** Starts new episodes. `seed` is for envs that the user did not seed. */
  async reset(env: VecEnv, seed: number): Promise<Batch> {
    this.saved = undefined;
    if (!env.isSeeded) env.seed(seed);
    const observations = await env.reset();
    this.advance(env, observations);
    return observations;
  }

  /** The state of the envs, if it is one that training can go on from, or why it cannot be had. */
  async getState(): Promise<{ envs?: Serializable; envFailure?: string }> {
    const env = this.#env;
    if (this.saved || !env || !this.isAt(env)) return { envs: this.saved };
    try {
      const state = await env.getState();
      splitTree(state); // Throws on what a checkpoint cannot hold.
      return { envs: { envId: env.envId, state } };
    } catch (error) {
      // The envs must never cost the user the model. Closed ones are not even a fault.
      return error instanceof UsageError ? {} : { envFailure: messageOf(error) };
    }
  }
}
