import { EngineError, UsageError, messageOf } from "../../../core/errors.js";
import type { Address, Arena } from "./arena.js";
import { READ_MODE, USAGE } from "./device.js";
import { GpuProgram } from "./gpu-program.js";
import { Submissions } from "./submissions.js";

/**
 * The size of the buffer for uploads, and of that for downloads. A batch that fills one is submitted
 * without waiting for a download. They never grow, so that training needs no memory once it has begun.
 */
const MAX_BATCH_BYTES = 2 ** 24;

const ERROR_FILTERS = ["validation", "internal", "out-of-memory"] as const;

/** A copy between the arena and a stretch of the batch's upload or download buffer. */
interface Transfer {
  readonly direction: "upload" | "download";
  readonly address: Address;
  readonly host: Uint8Array;
  readonly start: number;
}

/** Commands that go to the device together. */
class Batch {
  readonly commands: (GpuProgram | Transfer)[] = [];
  readonly bytes = { upload: 0, download: 0 };
  /** What the uploads held when they were recorded. */
  staged: Uint8Array<ArrayBuffer> = new Uint8Array(0);
  done: Promise<void> | undefined;
}

/**
 * Records uploads, runs and downloads in order. Nothing reaches the device until a download is
 * awaited, so a whole update needs no round trip, and downloads in a row share one. The first batch
 * after a slot or a program is added makes all the buffers that they need.
 */
export class CommandQueue {
  readonly #device: GPUDevice;
  readonly #arena: Arena;
  readonly #programs: GpuProgram[] = [];
  readonly #submissions: Submissions;
  #buffers: Record<Transfer["direction"], GPUBuffer> | undefined;
  #batch = new Batch();
  /** The latest batch that was scheduled. Neither this nor `#compiled` ever rejects. */
  #idle: Promise<void> = Promise.resolve();
  #compiled: Promise<unknown> | undefined;
  /** After a failure the device's memory cannot be trusted, so every later download fails too. */
  #failure: Error | undefined;

  constructor(device: GPUDevice, arena: Arena) {
    this.#device = device;
    this.#arena = arena;
    this.#submissions = new Submissions(device);
    void device.lost.then(({ message }) => this.#fail(`The GPU was lost: ${message}`));
  }

  /** Holds back submissions until a program has compiled. */
  add(program: GpuProgram, compiling: Promise<void>): void {
    const finished = compiling.then(
      () => void this.#programs.push(program),
      (error) => this.#fail(`The GPU failed: ${messageOf(error)}`),
    );
    this.#compiled = Promise.all([this.#compiled, finished]);
  }

  run(program: GpuProgram): void {
    this.#batch.commands.push(program);
  }

  upload(host: Uint8Array, address: Address): void {
    if (host.length > MAX_BATCH_BYTES) {
      for (const piece of piecesOf(host, address)) this.upload(...piece);
      return;
    }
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
    if (host.length <= MAX_BATCH_BYTES) this.#record("download", host, address);
    else for (const piece of piecesOf(host, address)) this.#record("download", ...piece);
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
    if (used + inWords(host.length) > MAX_BATCH_BYTES) {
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
    for (const program of this.#programs) program.bind(pages);
    const { upload: uploads, download: downloads } = (this.#buffers ??= {
      upload: device.createBuffer({ size: MAX_BATCH_BYTES, usage: USAGE.upload }),
      download: device.createBuffer({ size: MAX_BATCH_BYTES, usage: USAGE.download }),
    });
    if (bytes.upload > 0) device.queue.writeBuffer(uploads, 0, staged, 0, bytes.upload);

    for (const command of commands) {
      if (command instanceof GpuProgram) {
        command.encode(this.#submissions);
        continue;
      }
      const { direction, address, host, start } = command;
      const [page, size] = [pages[address.page], inWords(host.length)];
      const encoder = this.#submissions.forCopy();
      if (direction === "upload")
        encoder.copyBufferToBuffer(uploads, start, page, address.offset, size);
      else encoder.copyBufferToBuffer(page, address.offset, downloads, start, size);
    }
    this.#submissions.submit();
  }

  async #readBack({ commands, bytes }: Batch): Promise<void> {
    const buffer = this.#buffers!.download;
    await buffer.mapAsync(READ_MODE, 0, bytes.download);
    const received = new Uint8Array(buffer.getMappedRange(0, bytes.download));
    for (const command of commands) {
      if (command instanceof GpuProgram || command.direction === "upload") continue;
      command.host.set(received.subarray(command.start, command.start + command.host.length));
    }
    buffer.unmap();
  }

  #fail(what: string): void {
    this.#failure ??= new EngineError(
      `${what.trim().replace(/\.$/, "")}. The model keeps its weights: save it, or go on after model.setOptions({ engine: "wasm" }).`,
    );
  }
}

function* piecesOf(host: Uint8Array, { page, offset }: Address): Generator<[Uint8Array, Address]> {
  for (let start = 0; start < host.length; start += MAX_BATCH_BYTES) {
    yield [host.subarray(start, start + MAX_BATCH_BYTES), { page, offset: offset + start }];
  }
}

/** WebGPU copies whole words. An allocation has room for the rest of its last one. */
function inWords(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / 4)) * 4;
}
