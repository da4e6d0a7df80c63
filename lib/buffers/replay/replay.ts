import { OptionError, type Serializable, type Space, byteSize } from "../../../core/index.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { RawStep } from "../../../vec-env/wrappers/vec/vec-normalize.js";
import { actionSize } from "../../../core/acting/env-actions.js";
import { SavedState } from "../../storage/saved-state.js";
import { inGib, machineMemory } from "../machine-memory.js";
import { ReplayStatistics } from "./replay-statistics.js";
import { TransitionRing } from "./transition-ring.js";

/** What one typed array can hold on every version of Node. */
const MAX_ELEMENTS = 2 ** 32 - 1;
/** A reward, flags, two links, two nodes of the sum tree and a frame's reference count. */
const BYTES_BESIDE = 4 + 1 + 8 + 16 + 8;

/** The parts of a model that its replay buffer follows. */
export interface ReplayOwner {
  readonly actionSpace: Space;
  preprocessing(): Preprocessing;
  capacity(): number;
  /** The last step of the model's VecNormalize, if it has one. */
  lastStep?(): RawStep | undefined;
}

/** A model's transitions. Their memory is set aside on first use, and follows `bufferSize`. */
export class Replay {
  readonly owner: ReplayOwner;
  readonly statistics: ReplayStatistics;
  /** The dataset that `learnOffline` stored last, and the serial numbers of its transitions. */
  logged: { checksum: number; from: number; until: number } | undefined;
  #ring: TransitionRing | undefined;
  /** From a checkpoint, until it is needed: a model that only predicts never unpacks it. */
  #saved: Serializable;

  constructor(owner: ReplayOwner, saved?: Serializable) {
    this.owner = owner;
    this.statistics = new ReplayStatistics(() => owner.preprocessing());
    this.#saved = saved;
  }

  get ring(): TransitionRing {
    if (this.#ring?.capacity !== this.owner.capacity()) this.replace(this.getState());
    return this.#ring!;
  }

  getState(): Serializable {
    return this.#ring ? this.#ring.getState() : this.#saved;
  }

  /** Takes other transitions, or none. If they are damaged, nothing changes. */
  replace(state: Serializable): void {
    const { actionSpace } = this.owner;
    const preprocessing = this.owner.preprocessing();
    const capacity = this.owner.capacity();
    checkReplayFits(preprocessing, actionSpace, capacity);
    const saved = state === undefined ? undefined : new SavedState(state, "replayBuffer");
    // What was stored whole stays so, also once the env has come to stack its frames.
    const stack = saved?.count("nStack") === 1 ? undefined : preprocessing.stack;
    const layout = { observationSpace: preprocessing.inputSpace, actionSpace, stack };
    const ring = new TransitionRing(layout, capacity);
    if (saved) ring.setState(saved);
    this.#ring = ring;
    this.#saved = undefined;
  }

  dispose(): void {
    this.#ring = this.#saved = undefined;
  }
}

/** Refuses a buffer that would outgrow the memory as it fills, before anything is allocated. */
export function checkReplayFits(
  { rawSpace, stack }: Preprocessing,
  actionSpace: Space,
  capacity: number,
): void {
  const frameBytes = rawSpace.leaves.reduce((bytes, { space }) => bytes + byteSize(space), 0);
  const [floats, frameIds] = [actionSize(actionSpace), (stack?.nStack ?? 1) + 1];
  const bytes = frameBytes + 4 * (floats + frameIds) + BYTES_BESIDE;
  const memory = machineMemory();
  const most = Math.floor(Math.min(memory / bytes, MAX_ELEMENTS / Math.max(floats, frameIds)));
  if (capacity <= most) return;
  throw new OptionError(
    `A replay buffer of ${capacity} transitions needs ${inGib(capacity * bytes)}, but in the ` +
      `${inGib(memory)} of memory here at most ${most} fit. Set bufferSize well below that.`,
  );
}
