import { EngineError } from "../../../core/errors.js";
import { ALIGNMENT } from "../../passes/plan-memory.js";
import { USAGE } from "./device.js";

/** A place in the device's memory. */
export interface Address {
  readonly page: number;
  /** In bytes. */
  readonly offset: number;
}

/** Shaders count bytes in 32 bits. */
const MAX_PAGE_BYTES = 2 ** 31;

const inMebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

/**
 * An engine's memory on the device, handed out once and freed as a whole. It is as few buffers as
 * the device allows, usually one, because a shader can bind only a few.
 */
export class Arena {
  /** A buffer for each page. Growing replaces this array. */
  buffers: readonly GPUBuffer[] = [];
  readonly #device: GPUDevice;
  readonly #pageBytes: number;
  /** The bytes handed out of each page. */
  readonly #used: number[] = [];

  constructor(device: GPUDevice) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    this.#device = device;
    this.#pageBytes = Math.min(MAX_PAGE_BYTES, maxBufferSize, maxStorageBufferBindingSize);
  }

  /** The address of `bytes` zeroed bytes, which exist after the next `grow`. */
  allocate(bytes: number): Address {
    const size = Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
    if (!(size <= this.#pageBytes)) {
      throw new EngineError(
        `The model needs ${inMebibytes(size)} in one piece, but this GPU's buffers hold at most ` +
          `${inMebibytes(this.#pageBytes)}. Use a smaller batch, rollout or network, or engine: "wasm".`,
      );
    }
    let page = this.#used.findIndex((used) => used + size <= this.#pageBytes);
    if (page < 0) page = this.#used.push(0) - 1;
    const offset = this.#used[page];
    this.#used[page] += size;
    return { page, offset };
  }

  /** Makes the buffers as large as what was handed out, and keeps their contents. */
  grow(): void {
    if (this.#used.every((size, page) => this.buffers[page]?.size === size)) return;
    const device = this.#device;
    this.buffers = this.#used.map((size, page) => {
      const old = this.buffers.at(page);
      if (old?.size === size) return old;
      const buffer = device.createBuffer({ size, usage: USAGE.storage });
      if (old) {
        const encoder = device.createCommandEncoder();
        encoder.copyBufferToBuffer(old, 0, buffer, 0, old.size);
        device.queue.submit([encoder.finish()]);
        old.destroy();
      }
      return buffer;
    });
  }
}
