import type { Random } from "../random.js";

/** The random numbers that sampling takes, as plain data. Graphs are pure, so the host draws them. */
export interface NoiseRecipe {
  /** Values per row. */
  readonly size: number;
  /** The columns that are standard normal. The others are uniform between 0 and 1. */
  readonly normal: readonly { readonly start: number; readonly length: number }[];
  /** Whether a row's values serve for many steps, as gSDE's do, rather than for one. */
  readonly isHeld?: boolean;
  /** The chance that a row gets its values, as DQN's ε. Otherwise it gets zeros. */
  readonly rate?: number;
}

export interface Noise extends NoiseRecipe {
  fill(out: Float32Array, random: Random): void;
}

/** A getter in `recipe` stays live. */
export function noiseFrom(recipe: NoiseRecipe): Noise {
  return Object.assign(recipe, {
    fill: (out: Float32Array, random: Random) => fill(recipe, out, random),
  });
}

export function uniformNoise(size: number): Noise {
  return noiseFrom({ size, normal: [] });
}

export function normalNoise(size: number): Noise {
  return noiseFrom({ size, normal: [{ start: 0, length: size }] });
}

function fill({ size, normal, rate }: NoiseRecipe, out: Float32Array, random: Random): void {
  if (normal.length === 1 && normal[0].length === size) return random.fillNormal(out);
  random.fillUniform(out);
  if (normal.length === 0 && rate === undefined) return;
  for (let row = 0; row < out.length; row += size) {
    for (const { start, length } of normal) {
      for (let i = 0; i < length; i++) out[row + start + i] = random.normal();
    }
    if (rate !== undefined && random.uniform() >= rate) out.fill(0, row, row + size);
  }
}
