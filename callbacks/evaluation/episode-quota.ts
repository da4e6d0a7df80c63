import type { Batch } from "../../core/batch.js";
import { worldsOf } from "../../vec-env/multi-agent/multi-agent-vec-env.js";
import type { VecEnv } from "../../vec-env/vec-env.js";

/** How many episodes each env owes. */
export function episodeShares(episodes: number, nEnvs: number): number[] {
  return Array.from({ length: nEnvs }, (_, index) => Math.ceil((episodes - index) / nEnvs));
}

/**
 * Which episodes count: the first that begin in each env, or among many agents in each world.
 * Taking the first ones to end would favour short ones.
 */
export class EpisodeQuota {
  /** By row: the number of its episode among those that count, or −1. */
  readonly tickets: Int32Array;
  readonly #rowsPerWorld: number;
  /** By world: its next ticket, and the one after its last. */
  readonly #next: number[] = [];
  readonly #ends: number[] = [];

  constructor(env: VecEnv, episodes: number) {
    this.tickets = new Int32Array(env.numEnvs).fill(-1);
    this.#rowsPerWorld = worldsOf(env)?.maxAgents ?? 1;
    let total = 0;
    episodeShares(episodes, env.numEnvs).forEach((share, row) => {
      const world = Math.floor(row / this.#rowsPerWorld);
      this.#next[world] ??= total;
      this.#ends[world] = total += share;
    });
  }

  /** Call it with the observations that were acted on, before looking at what followed. */
  admit({ acting, episodeStarts }: Batch): void {
    for (let row = 0; row < this.tickets.length; row++) {
      if (this.tickets[row] >= 0 || (acting && !episodeStarts![row])) continue;
      const world = Math.floor(row / this.#rowsPerWorld);
      if (this.#next[world] < this.#ends[world]) this.tickets[row] = this.#next[world]++;
    }
  }

  end(row: number): void {
    this.tickets[row] = -1;
  }
}
