import { EngineError, UsageError, messageOf } from "../../../core/errors.js";
import type { Address, Arena } from "./arena.js";
import { READ_MODE, USAGE } from "./device.js";
import { GpuProgram } from "./gpu-program.js";

/** Past this many bytes of transfers, a batch is submitted without waiting for a download. */
const MAX_BATCH_BYTES = 2 ** 27;

const ERROR_FILTERS = ["validation", "internal", "out-of-memory"] as const;

/** A copy between the arena and a stretch of the batch's upload or download buffer. */
interface Transfer {
  readonly direction: "upload" | "download";
  readonly address: Address;
  readonly host: Uint8Array;
  readonly start: number;
}

/** Commands that go to the device in one submission. */
class Batch {
  readonly commands: (GpuProgram | Transfer)[] = [];
  readonly bytes = { upload: 0, download: 0 };
  /** What the uploads held when they were recorded. */
  staged: Uint8Array<ArrayBuffer> = new Uint8Array(0);
  done: Promise<void> | undefined;
}

/**
 * Records uploads, runs and downloads in order. Nothing reaches the device until a download is
 * awaited, so a whole update is one submission, and downloads in a row share one round trip.
 */
export class CommandQueue {
  readonly #device: GPUDevice;
  readonly #arena: Arena;
  readonly #buffers: Partial<Record<Transfer["direction"], GPUBuffer>> = {};
  #batch = new Batch();
  /** The latest batch that was scheduled. Neither this nor `#compiled` ever rejects. */
  #idle: Promise<void> = Promise.resolve();
  #compiled: Promise<unknown> | undefined;
  /** After a failure the device's memory cannot be trusted, so every later download fails too. */
  #failure: Error | undefined;

  constructor(device: GPUDevice, arena: Arena) {
    this.#device = device;
    this.#arena = arena;
    void device.lost.then(({ message }) => this.#fail(`The GPU was lost: ${message}`));
  }

  /** Holds back submissions until a program has compiled. */
  waitFor(work: Promise<void>): void {
    const finished = work.catch((error) => this.#fail(`The GPU failed: ${messageOf(error)}`));
    this.#compiled = Promise.all([this.#compiled, finished]);
  }

  run(program: GpuProgram): void {
    this.#batch.commands.push(program);
  }

  upload(host: Uint8Array, address: Address): void {
    const start = this.#record("upload", host, address);
    const batch = this.#batch;
    if (batch.staged.length < batch.bytes.upload) {
      const grown = new Uint8Array(Math.max(batch.bytes.upload, 2 * batch.staged.length));
      grown.set(batch.staged.subarray(0, start));
      batch.staged = grown;
    }
    batch.staged.set(host, start);
  }

  download(host: Uint8Array, address: Address): Promise<void> {
    this.#record("download", host, address);
    return (this.#batch.done ??= this.#schedule(this.#batch).then(() => {
      if (this.#failure) throw this.#failure;
    }));
  }

  close(): void {
    this.#failure ??= new UsageError("This engine has been disposed of. Create a new one.");
    this.#device.destroy();
  }

  /** Returns where the transfer starts in the batch's buffer. */
  #record(direction: Transfer["direction"], host: Uint8Array, address: Address): number {
    const used = this.#batch.bytes[direction];
    if (used > 0 && used + host.length > MAX_BATCH_BYTES) {
      this.#batch.done ??= this.#schedule(this.#batch);
      this.#batch = new Batch();
    }
    const { bytes, commands } = this.#batch;
    const start = bytes[direction];
    bytes[direction] += inWords(host.length);
    commands.push({ direction, address, host, start });
    return start;
  }

  /** The batch stays open until its turn comes, which is never before the caller awaits. */
  #schedule(batch: Batch): Promise<void> {
    const turn = this.#idle.then(async () => {
      if (this.#batch === batch) this.#batch = new Batch();
      await this.#compiled;
      if (!this.#failure) await this.#execute(batch);
    });
    this.#idle = turn.catch((error) => this.#fail(`The GPU failed: ${messageOf(error)}`));
    return this.#idle;
  }

  async #execute(batch: Batch): Promise<void> {
    const device = this.#device;
    for (const filter of ERROR_FILTERS) device.pushErrorScope(filter);
    this.#submit(batch);
    // Most batches are like the one before, so its array is likely to fit.
    if (this.#batch.bytes.upload === 0) this.#batch.staged = batch.staged;

    const [shortage, ...errors] = await Promise.all(
      ERROR_FILTERS.map(() => device.popErrorScope()),
    );
    if (shortage) return this.#fail("The GPU is out of memory. Use a smaller batch or rollout");
    for (const error of errors) if (error) throw new Error(error.message);
    if (batch.bytes.download > 0) await this.#readBack(batch);
  }

  #submit({ commands, bytes, staged }: Batch): void {
    const device = this.#device;
    this.#arena.grow();
    const pages = this.#arena.buffers;
    const uploads = this.#buffer("upload", bytes.upload);
    const downloads = this.#buffer("download", bytes.download);
    if (bytes.upload > 0) device.queue.writeBuffer(uploads, 0, staged, 0, bytes.upload);

    const encoder = device.createCommandEncoder();
    for (const command of commands) {
      if (command instanceof GpuProgram) {
        const pass = encoder.beginComputePass();
        command.encode(pass, pages);
        pass.end();
        continue;
      }
      const { direction, address, host, start } = command;
      const [page, size] = [pages[address.page], inWords(host.length)];
      if (direction === "upload")
        encoder.copyBufferToBuffer(uploads, start, page, address.offset, size);
      else encoder.copyBufferToBuffer(page, address.offset, downloads, start, size);
    }
    device.queue.submit([encoder.finish()]);
  }

  async #readBack({ commands, bytes }: Batch): Promise<void> {
    const buffer = this.#buffers.download!;
    await buffer.mapAsync(READ_MODE, 0, bytes.download);
    const received = new Uint8Array(buffer.getMappedRange(0, bytes.download));
    for (const command of commands) {
      if (command instanceof GpuProgram || command.direction === "upload") continue;
      command.host.set(received.subarray(command.start, command.start + command.host.length));
    }
    buffer.unmap();
  }

  #buffer(direction: Transfer["direction"], size: number): GPUBuffer {
    const current = this.#buffers[direction];
    if (current && current.size >= size) return current;
    current?.destroy();
    return (this.#buffers[direction] = this.#device.createBuffer({
      size,
      usage: USAGE[direction],
    }));
  }

  #fail(what: string): void {
    this.#failure ??= new EngineError(
      `${what.trim().replace(/\.$/, "")}. Load the last checkpoint to go on, with engine: "wasm" if this repeats.`,
    );
  }
}

/** WebGPU copies whole words. An allocation has room for the rest of its last one. */
function inWords(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / 4)) * 4;
}
