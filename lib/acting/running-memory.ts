import type { Serializable } from "../../core/serializable.js";
import type { Engine, Slot } from "../../compiler/engine.js";
import type { SavedState } from "../storage/saved-state.js";
import type { MemorySlots } from "./input-slots.js";
import { copyRow, rowsWhere } from "../../core/copy-arrays.js";

/**
 * Carries a recurrent policy's state from one step of the envs to the next. Running a program does
 * not move it on, so a collector may look at any observation without leaving a trace.
 */
export class RunningMemory {
  /** What a program reads: the state before the observations at hand. */
  readonly slots: MemorySlots;
  /** Where a program writes the state after them. */
  readonly next: Slot<"float32">;

  constructor(engine: Engine, slots: MemorySlots) {
    this.slots = slots;
    this.next = engine.slot(slots.state.shape);
    this.setStarts(true);
  }

  /** Once the envs have taken the step whose state has been downloaded to `next`. Only those `acting` did. */
  advance(acting?: Uint8Array): void {
    const { data, shape } = this.slots.state;
    if (!acting) data.set(this.next.data);
    else for (const row of rowsWhere(acting)) copyRow(data, row, this.next.data, row, shape[1]);
    this.slots.state.upload();
  }

  /** Says which envs, or whether all, begin an episode with the observations at hand. */
  setStarts(starts: boolean | readonly boolean[]): void {
    const { data } = this.slots.episodeStarts;
    if (typeof starts === "boolean") data.fill(starts ? 1 : 0);
    else for (let env = 0; env < data.length; env++) data[env] = starts[env] ? 1 : 0;
    this.slots.episodeStarts.upload();
  }

  getState(): Serializable {
    const { state, episodeStarts } = this.slots;
    return {
      nEnvs: state.shape[0],
      state: state.data.slice(),
      episodeStarts: episodeStarts.data.slice(),
    };
  }

  /** The memory of another number of envs is dropped, as their episodes are. */
  setState(saved: SavedState): void {
    if (saved.count("nEnvs") !== this.slots.state.shape[0]) return;
    for (const [name, slot] of Object.entries<Slot>(this.slots)) {
      saved.copyInto(name, slot.data);
      slot.upload();
    }
  }
}
