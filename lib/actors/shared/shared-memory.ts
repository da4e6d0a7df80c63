import type { AsyncAtomics } from "../../../host/channels/memory-channel.js";
import type { DescentSlots } from "../../optimizers/descent.js";
import { Packing } from "../messages/packing.js";
import type { Weights } from "../messages/weights.js";
import type { Learner } from "../../learner/learner.js";

/** The options that workers read afresh for each gradient step, and what they report of it. */
export function sharedNames(learner: Learner): Record<"coefficients" | "metrics", string[]> {
  return {
    coefficients: learner.coefficients.names.toSorted(),
    metrics: [...learner.metricNames, "explainedVariance", "policyLag"],
  };
}

/** The lock, the gradient steps begun, and how many may be. The counts wrap around together. */
const [LOCK, BEGUN, LIMIT] = [0, 1, 2];
/** No step holds the lock this long, so its holder was stopped, and the lock is free to take. */
const ABANDONED_MS = 5000;

interface Views extends Weights {
  readonly control: Int32Array;
  readonly coefficients: Float32Array;
  readonly optimizer: readonly Float32Array[];
}

/** One thread's view of the parameters and the optimizer that all of A3C's threads share. */
export class SharedMemory {
  readonly buffer: SharedArrayBuffer;
  /** Read without the lock, it may mix two neighbouring versions, which A3C tolerates. */
  readonly weights: Weights;
  readonly coefficients: Float32Array;
  readonly #views: Views;
  readonly #slots: DescentSlots;

  /** `slots` are this thread's own copy. Without `buffer`, it makes one. */
  constructor(
    slots: DescentSlots,
    nStatistics: number,
    nCoefficients: number,
    buffer?: SharedArrayBuffer,
  ) {
    const packing = new Packing<Views>((take) => ({
      control: take("int32", 3),
      coefficients: take("float32", nCoefficients),
      version: take("float64", 1),
      statistics: take("float64", nStatistics),
      parameters: take("float32", slots.parameters.data.length),
      optimizer: Object.values(slots.state).map(({ data }) => take("float32", data.length)),
    }));
    this.buffer = buffer ?? new SharedArrayBuffer(packing.byteLength);
    this.weights = this.#views = packing.open(new Uint8Array(this.buffer));
    this.coefficients = this.#views.coefficients;
    this.#slots = slots;
  }

  /** Lets workers begin gradient steps until there have been `count` in all. */
  setLimit(count: number): void {
    Atomics.store(this.#views.control, LIMIT, count);
    this.#wakeAll();
  }

  /** Claims one gradient step. Gives false if `signal` aborts first. */
  async claimStep(signal: AbortSignal): Promise<boolean> {
    const { control } = this.#views;
    while (!signal.aborted) {
      const [begun, limit] = [Atomics.load(control, BEGUN), Atomics.load(control, LIMIT)];
      if (((limit - begun) | 0) > 0) {
        if (Atomics.compareExchange(control, BEGUN, begun, begun + 1) === begun) return true;
        continue;
      }
      signal.addEventListener("abort", this.#wakeAll);
      await (Atomics as unknown as AsyncAtomics).waitAsync(control, LIMIT, limit).value;
      signal.removeEventListener("abort", this.#wakeAll);
    }
    return false;
  }

  locked<Result>(work: () => Result): Result {
    const { control, version } = this.#views;
    while (Atomics.compareExchange(control, LOCK, 0, 1) !== 0) {
      // Behind many workers the wait may be long, but then steps are being taken.
      const before = version[0];
      const isLong = Atomics.wait(control, LOCK, 1, ABANDONED_MS) === "timed-out";
      if (isLong && version[0] === before) break;
    }
    try {
      return work();
    } finally {
      Atomics.store(control, LOCK, 0);
      Atomics.notify(control, LOCK, 1);
    }
  }

  /** Under the lock: copies the parameters and the optimizer to this thread's slots. */
  pull(): void {
    this.#each((slot, shared) => {
      slot.data.set(shared);
      slot.upload();
    });
  }

  /** Under the lock: the reverse of `pull`. */
  push(): void {
    this.#each((slot, shared) => {
      void slot.download();
      shared.set(slot.data);
    });
  }

  readonly #wakeAll = (): void => void Atomics.notify(this.#views.control, LIMIT);

  #each(visit: (slot: DescentSlots["parameters"], shared: Float32Array) => void): void {
    visit(this.#slots.parameters, this.#views.parameters);
    Object.values(this.#slots.state).forEach((slot, i) => visit(slot, this.#views.optimizer[i]));
  }
}
