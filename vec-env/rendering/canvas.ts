import type { Frame } from "../env.js";

export type Color = readonly [red: number, green: number, blue: number];
export type Point = readonly [x: number, y: number];

export const INK: Color = [40, 44, 52];
export const GREY: Color = [160, 166, 176];
export const BLUE: Color = [52, 110, 190];
export const ORANGE: Color = [230, 140, 50];
export const GREEN: Color = [70, 160, 100];

/** A white picture to draw on, in the env's own units, with y upwards. */
export class Canvas {
  readonly frame: Frame;
  readonly #center: Point;
  readonly #pixelsPerUnit: number;

  /** `span` is the picture's width in units, and `center` the point in its middle. */
  constructor(width: number, height: number, span: number, center: Point = [0, 0]) {
    this.frame = { width, height, data: new Uint8Array(width * height * 3).fill(255) };
    this.#center = center;
    this.#pixelsPerUnit = width / span;
  }

  /** An anti-aliased line with round ends. */
  line(from: Point, to: Point, thickness: number, color: Color): void {
    const { width, height, data } = this.frame;
    const [x0, y0] = this.#toPixels(from);
    const [x1, y1] = this.#toPixels(to);
    const [dx, dy] = [x1 - x0, y1 - y0];
    const lengthSquared = dx * dx + dy * dy || 1;
    const reach = (thickness * this.#pixelsPerUnit + 1) / 2;
    const left = Math.max(0, Math.floor(Math.min(x0, x1) - reach));
    const right = Math.min(width - 1, Math.max(x0, x1) + reach);
    const top = Math.max(0, Math.floor(Math.min(y0, y1) - reach));
    const bottom = Math.min(height - 1, Math.max(y0, y1) + reach);

    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const along = Math.min(1, Math.max(0, ((x - x0) * dx + (y - y0) * dy) / lengthSquared));
        const distance = Math.sqrt((x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2);
        const coverage = Math.min(1, reach - distance);
        if (coverage <= 0) continue;
        for (let channel = 0, at = (y * width + x) * 3; channel < 3; channel++, at++) {
          data[at] += Math.round(coverage * (color[channel] - data[at]));
        }
      }
    }
  }

  disc(center: Point, diameter: number, color: Color): void {
    this.line(center, center, diameter, color);
  }

  #toPixels([x, y]: Point): Point {
    return [
      this.frame.width / 2 + (x - this.#center[0]) * this.#pixelsPerUnit,
      this.frame.height / 2 - (y - this.#center[1]) * this.#pixelsPerUnit,
    ];
  }
}

/** The point `length` away from `from`, at `angle` radians anticlockwise from straight up. */
export function towards([x, y]: Point, angle: number, length: number): Point {
  return [x - length * Math.sin(angle), y + length * Math.cos(angle)];
}
