import { OptionError, type Random, type Serializable } from "../../../core/index.js";
import { observationBytes, type InputShape } from "../../acting/input-slots.js";
import { maskLength } from "../../../core/acting/action-masks.js";
import type { SavedState } from "../../storage/saved-state.js";
import { inGib, machineMemory } from "../../buffers/machine-memory.js";
import { restoreByteList, saveByteList } from "./byte-lists.js";

/** What the bytes of a segment mean. See `SegmentBatch`. */
export interface SegmentFormat {
  readonly nSteps: number;
  readonly fixedBytes: number;
  readonly tailBytes: number;
}

/** The latest `capacity` packed segments. It takes memory only as they come. */
export class SegmentReplay {
  readonly #format: SegmentFormat;
  readonly #capacity: number;
  #segments: Uint8Array[] = [];
  /** Once full: the place of the oldest. */
  #oldest = 0;

  constructor(format: SegmentFormat, capacity: number) {
    this.#format = format;
    this.#capacity = capacity;
  }

  get size(): number {
    return this.#segments.length;
  }

  add(segment: Uint8Array): void {
    if (this.size < this.#capacity) {
      this.#segments.push(segment);
    } else {
      this.#segments[this.#oldest] = segment;
      this.#oldest = (this.#oldest + 1) % this.#capacity;
    }
  }

  sample(random: Random): Uint8Array {
    return this.#segments[(this.#oldest + random.integer(this.size)) % this.size];
  }

  getState(): Serializable {
    const byAge = this.#segments.map((_, i) => this.#segments[(this.#oldest + i) % this.size]);
    return { ...this.#format, segments: saveByteList(byAge) };
  }

  /** Segments of another format are dropped, and so are the oldest if there are too many. */
  setState(saved: SavedState): void {
    if (Object.entries(this.#format).some(([key, value]) => saved.count(key) !== value)) return;
    const { fixedBytes, tailBytes } = this.#format;
    const segments = restoreByteList(saved.part("segments"), fixedBytes, tailBytes);
    this.#segments = segments.slice(Math.max(0, segments.length - this.#capacity));
    this.#oldest = 0;
  }
}

/** The segments that hold `steps` steps from each env. */
export function countSegments(steps: number, nSteps: number, nEnvs: number): number {
  return Math.floor(steps / nSteps) * nEnvs;
}

/** What V8 takes for a typed array beside its elements. */
const OVERHEAD = 200;

/** Refuses a buffer that would outgrow the memory as it fills, before anything is allocated. */
export function checkSegmentsFit(
  policy: InputShape,
  { bufferSize, nSteps }: { bufferSize: number; nSteps: number },
  nEnvs: number,
): void {
  // A probability and a mask for each action; the action taken, the reward and two flags.
  const stepBytes = observationBytes(policy) + 5 * maskLength(policy.actionSpace) + 13;
  // With one tail, which has a state as the start does.
  const segmentBytes = (nSteps + 1) * stepBytes + 8 * (policy.stateSize ?? 0) + OVERHEAD;
  const needed = countSegments(bufferSize, nSteps, nEnvs) * segmentBytes;
  const memory = machineMemory();
  if (needed <= memory) return;
  throw new OptionError(
    `A replay buffer of ${bufferSize} steps from each of ${nEnvs} envs needs ` +
      `${inGib(needed)}, but there are ${inGib(memory)} of memory ` +
      `here. Set bufferSize well below ${Math.floor((bufferSize * memory) / needed)}, or use fewer envs.`,
  );
}
