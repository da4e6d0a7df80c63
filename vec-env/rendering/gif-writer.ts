import { checkOption, number } from "../../core/options/index.js";
import { EnvError } from "../../core/errors.js";
import { whenFreeSync } from "../../host/files/busy-file.js";
import { cannotWrite } from "../../host/files/cannot-write.js";
import { closeSync, dirname, mkdir, openSync, requirePackage, writeSync } from "../../host/node.js";
import type { Frame } from "../env.js";
import { changedPatch } from "./changed-patch.js";
import { checkFrame } from "./tile-frames.js";

type Palette = number[][];

/** What we use of gifenc, which has no type declarations. */
interface Gifenc {
  quantize(rgba: Uint8Array, maxColors: number): Palette;
  applyPalette(rgba: Uint8Array, palette: Palette): Uint8Array;
  GIFEncoder(): {
    writeFrame(pixels: Uint8Array, width: number, height: number, options: object): void;
    finish(): void;
    stream: { bytesView(): Uint8Array; reset(): void };
  };
}

/** Browsers slow down a GIF whose frames last less than 20 ms. */
export const FPS = number({ minimum: 0.1, maximum: 50 });
const MAX_SIDE = 65_535;
/** The disposal method that leaves a frame in place under the next. */
const KEEP = 1;
/** A later frame opens with 8 bytes of graphic control and 1 of separator; then come x and y. */
const POSITION_OFFSET = 9;

/** Writes frames to a looping GIF as they come. The file is complete after every frame. */
export class GifWriter {
  readonly path: string;
  readonly #gifenc = requirePackage("gifenc") as Gifenc;
  readonly #encoder = this.#gifenc.GIFEncoder();
  readonly #fps: number;
  #file: number | undefined;
  #first: { width: number; height: number } | undefined;
  #previous: Uint8Array | undefined;
  #frames = 0;
  /** Where the trailer is, which the next frame overwrites. */
  #end = 0;

  private constructor(path: string, fps: number) {
    this.path = path;
    this.#fps = fps;
  }

  /** Makes the folder. The file itself is made, or replaced, by the first frame. */
  static async open(path: string, { fps = 30 }: { fps?: number } = {}): Promise<GifWriter> {
    checkOption("A GIF", "fps", fps, FPS);
    await mkdir(dirname(path), { recursive: true }).catch((cause: unknown) => {
      throw cannotWrite(path, cause);
    });
    return new GifWriter(path, fps);
  }

  /** Every frame must have the size of the first. */
  add(frame: Frame): void {
    this.#checkSize(frame);
    // Choosing colours is slow, so only what has moved is drawn, over the frame before.
    const { left, top, width, height, rgba } = changedPatch(frame, this.#previous);
    const palette = this.#gifenc.quantize(rgba, 256);
    // Delays are whole hundredths of a second; rounding the times, not the delays, keeps the rate.
    const timeOf = (index: number): number => 10 * Math.round((100 * index) / this.#fps);
    const delay = timeOf(this.#frames + 1) - timeOf(this.#frames++);
    const pixels = this.#gifenc.applyPalette(rgba, palette);
    this.#encoder.writeFrame(pixels, width, height, { palette, delay, dispose: KEEP });
    this.#encoder.finish();
    const bytes = this.#encoder.stream.bytesView();
    // gifenc cannot place a picture, so its position is filled in afterwards.
    if (this.#previous) bytes.set([left, left >> 8, top, top >> 8], POSITION_OFFSET);
    this.#write(bytes);
    this.#previous = new Uint8Array(frame.data);
    this.#encoder.stream.reset();
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #checkSize(frame: Frame): void {
    checkFrame(frame);
    const { width, height } = (this.#first ??= { width: frame.width, height: frame.height });
    if (frame.width !== width || frame.height !== height || Math.max(width, height) > MAX_SIDE) {
      throw new EnvError(
        `A frame is ${frame.width}×${frame.height}, but those of a GIF must all have the first ` +
          `one's size (${width}×${height}), and at most ${MAX_SIDE} pixels a side.`,
      );
    }
  }

  #write(bytes: Uint8Array): void {
    try {
      whenFreeSync(() => {
        this.#file ??= openSync(this.path, this.#end === 0 ? "w" : "r+");
        for (let done = 0; done < bytes.length;) {
          done += writeSync(this.#file, bytes, done, bytes.length - done, this.#end + done);
        }
      });
    } catch (cause) {
      throw cannotWrite(this.path, cause);
    }
    this.#end += bytes.length - 1;
  }
}
