import { sizeOf } from "../../../core/arrays.js";
import type { Step } from "../../graph/steps.js";

/**
 * Drivers reset a GPU that spends 2 to 10 seconds on one submission. This much should take a slow,
 * integrated one a tenth of a second. Work is counted in multiplications of a matrix product.
 */
const LIMITS = { dispatches: 1024, work: 2 ** 31 };

/** About how many multiplications take as long as one access to memory. */
const ACCESS = 4;

export function workOf(step: Step): number {
  const { reads, writes } = step;
  const size = sizeOf(writes[0].shape);
  switch (step.kind) {
    case "loop":
      return size * (step.terms.length + ACCESS * (reads.length + writes.length));
    case "matmul":
      return size * reads[0].shape[2];
    case "gather":
      return size * ACCESS * 3;
    case "scatter":
      return (size + sizeOf(reads[0].shape)) * ACCESS * 3;
  }
}

/** Encodes commands in order, and submits them in pieces that no driver should take for a hang. */
export class Submissions {
  readonly #device: GPUDevice;
  #encoder: GPUCommandEncoder | undefined;
  #pass: GPUComputePassEncoder | undefined;
  #dispatches = 0;
  #work = 0;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** Where to encode a copy. */
  forCopy(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = undefined;
    return (this.#encoder ??= this.#device.createCommandEncoder());
  }

  /** Where to encode one dispatch. */
  forDispatch(work: number): GPUComputePassEncoder {
    const isFull = this.#dispatches === LIMITS.dispatches || this.#work + work > LIMITS.work;
    if (isFull && this.#dispatches > 0) this.submit();
    this.#dispatches++;
    this.#work += work;
    return (this.#pass ??= this.forCopy().beginComputePass());
  }

  /** Submits what has been encoded since the last time. */
  submit(): void {
    this.#device.queue.submit([this.forCopy().finish()]);
    this.#encoder = undefined;
    this.#dispatches = this.#work = 0;
  }
}
