import { Batch, Box, SpaceError, type TypedArray } from "../../../core/index.js";
import { BOOLEAN, COUNT, checkOptions } from "../../../core/options/index.js";
import type { Env } from "../../env.js";
import { ObservationWrapper } from "./transform-wrappers.js";

/** The options of `WarpFrame`. */
export interface WarpFrameOptions {
  /** Defaults to 84. */
  width?: number;
  /** Defaults to 84. */
  height?: number;
  /** Defaults to true. */
  grayscale?: boolean;
}

/** Along one axis: pixel `from[k]` makes up `share[k]` of pixel `to[k]`. */
interface Overlaps {
  from: Int32Array;
  to: Int32Array;
  share: Float32Array;
}

/** Turns uint8 images grey, by the ITU-R BT.601 weights, and resizes them by averaging areas. */
export class WarpFrame extends ObservationWrapper<Uint8Array> {
  readonly #given: Batch<TypedArray>;
  readonly #rows: Overlaps;
  readonly #columns: Overlaps;
  readonly #isRgbToGrey: boolean;
  /** The image at its new height and its old width. */
  readonly #squat: Float32Array;
  readonly #line: Float32Array;

  constructor(env: Env, options: WarpFrameOptions = {}) {
    super(env);
    checkOptions("WarpFrame", options, { width: COUNT, height: COUNT, grayscale: BOOLEAN });
    const { width = 84, height = 84, grayscale = true } = options;
    const box = env.observationSpace as Box;
    const [oldHeight, oldWidth, channels = 1, ...more] = box.type === "Box" ? box.shape : [];
    if (box.dtype !== "uint8" || !oldWidth || more.length > 0 || ![1, 3].includes(channels)) {
      throw new SpaceError(
        `WarpFrame was given the observation space ${box.toString()} but needs uint8 images of ` +
          `shape [height, width, 3], [height, width, 1] or [height, width].`,
      );
    }
    const shape = [height, width, grayscale ? 1 : channels];
    this.observationSpace = new Box({ low: 0, high: 255, shape, dtype: "uint8" });
    this.#given = new Batch(box, 1);
    this.#rows = overlaps(oldHeight, height);
    this.#columns = overlaps(oldWidth, width);
    this.#isRgbToGrey = grayscale && channels === 3;
    this.#squat = new Float32Array(height * oldWidth * shape[2]);
    this.#line = new Float32Array(width * shape[2]);
  }

  protected observation(observation: unknown): Uint8Array {
    this.#given.set(0, observation);
    const [height, , channels] = (this.observationSpace as Box).shape;
    const squat = this.#squat.fill(0);
    const oldLength = squat.length / height;
    this.#resizeRows(this.#given.columns[0] as Uint8Array, squat, oldLength);

    const { from, to, share } = this.#columns;
    const line = this.#line;
    const out = new Uint8Array(height * line.length);
    for (let y = 0; y < height; y++) {
      // Storing cuts the fraction off, so starting at a half rounds.
      line.fill(0.5);
      for (let channel = 0; channel < channels; channel++) {
        const start = y * oldLength + channel;
        for (let k = 0; k < share.length; k++) {
          line[to[k] * channels + channel] += share[k] * squat[start + from[k] * channels];
        }
      }
      for (let i = 0; i < line.length; i++) out[y * line.length + i] = line[i];
    }
    return out;
  }

  #resizeRows(image: Uint8Array, squat: Float32Array, length: number): void {
    const { from, to, share } = this.#rows;
    for (let k = 0; k < share.length; k++) {
      const [weight, target, source] = [share[k], to[k] * length, from[k] * length];
      if (!this.#isRgbToGrey) {
        for (let i = 0; i < length; i++) squat[target + i] += weight * image[source + i];
        continue;
      }
      for (let i = 0, at = 3 * source; i < length; i++, at += 3) {
        const grey = 299 * image[at] + 587 * image[at + 1] + 114 * image[at + 2];
        squat[target + i] += (weight / 1000) * grey;
      }
    }
  }
}

function overlaps(oldLength: number, newLength: number): Overlaps {
  const [from, to, share]: number[][] = [[], [], []];
  // In units that make both kinds of pixel whole: an old one is newLength long, a new one oldLength.
  for (let at = 0; at < oldLength * newLength;) {
    const [source, target] = [Math.floor(at / newLength), Math.floor(at / oldLength)];
    const end = Math.min((source + 1) * newLength, (target + 1) * oldLength);
    from.push(source);
    to.push(target);
    share.push((end - at) / oldLength);
    at = end;
  }
  return { from: Int32Array.from(from), to: Int32Array.from(to), share: Float32Array.from(share) };
}
