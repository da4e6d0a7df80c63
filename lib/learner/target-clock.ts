import { tf, type Engine, type Program, type Slot } from "../../compiler/index.js";
import type { SavedState } from "../storage/saved-state.js";
import type { TrainedNetworks } from "./trained-networks.js";

/** A target after one move. In this form, a `tau` of 1 copies exactly. */
export function moveTarget(target: tf.Tensor, leader: tf.Tensor, tau: tf.Tensor): tf.Tensor {
  return target.mul(tf.sub(1, tau)).add(leader.mul(tau));
}

/** Moves target networks once in so many timesteps. Networks stand still between updates, so all moves that fell due then are one. */
export class TargetClock {
  readonly #networks: TrainedNetworks;
  readonly #followers: { name: string; interval: number; tau: Slot; program: Program }[];
  /** The timesteps at the latest update, and the clock then. */
  #timesteps = 0;
  #clock = 0;

  constructor(engine: Engine, networks: TrainedNetworks, intervals: ReadonlyMap<string, number>) {
    this.#networks = networks;
    this.#followers = Array.from(intervals, ([name, interval]) => {
      const tau = engine.slot([]);
      const [target, leader] = [networks.target(name).slot, networks.parameters(name).slot];
      const program = engine.compile([target, leader, tau], [target], ([target, leader, tau]) => [
        moveTarget(target, leader, tau),
      ]);
      return { name, interval, tau, program };
    });
  }

  advance(timesteps: number, isFirstUpdate: boolean, tau: number): void {
    const before = this.#clock;
    // Time passes even in a user's loop that trains on a buffer without adding to it.
    this.#clock += Math.max(timesteps - this.#timesteps, isFirstUpdate ? 0 : 1);
    this.#timesteps = timesteps;
    for (const follower of this.#followers) {
      const { interval } = follower;
      const moves = Math.floor(this.#clock / interval) - Math.floor(before / interval);
      if (moves === 0) continue;
      follower.tau.data[0] = 1 - (1 - tau) ** moves;
      follower.tau.upload();
      follower.program.run();
      this.#networks.noteChange(this.#networks.target(follower.name));
    }
  }

  getState(): { timesteps: number; clock: number } {
    return { timesteps: this.#timesteps, clock: this.#clock };
  }

  setState(saved: SavedState, timesteps: number): void {
    if (!saved.has("clock")) return;
    this.#timesteps = saved.count("timesteps", timesteps);
    this.#clock = saved.count("clock");
  }
}
