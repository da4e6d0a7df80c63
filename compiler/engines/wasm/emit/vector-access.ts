import { ARRAY_TYPES } from "../../../../core/arrays.js";
import type { SlotDtype } from "../../../engine.js";
import { advance, at } from "./function-builder.js";
import type { Code, FunctionBuilder, Pointer } from "./function-builder.js";

export const LANES = 4;

export function bytesPer(dtype: SlotDtype): number {
  return ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
}

/** Up to four elements in memory, `stride` elements apart. */
export interface Lanes {
  readonly pointer: Pointer;
  readonly dtype: SlotDtype;
  readonly stride: number;
  readonly count: number;
}

/** Loads elements as float32. Lanes past `count` hold anything. */
export function load(fn: FunctionBuilder, lanes: Lanes): Code {
  if (lanes.dtype === "float32") return loadWords(lanes);
  return `(f32x4.convert_i32x4_s${lanes.dtype === "int32" ? loadWords(lanes) : loadBytes(fn, lanes)})`;
}

function loadWords({ pointer, stride, count }: Lanes): Code {
  if (stride === 0 || count === 1) return `(v128.load32_splat ${at(pointer)})`;
  if (stride === 1 && count === LANES) return `(v128.load ${at(pointer)})`;
  const first = stride === 1 ? 2 : 1;
  let vector = `(v128.load${32 * first}_zero ${at(pointer)})`;
  for (let lane = first; lane < count; lane++) {
    vector = `(v128.load32_lane ${at(advance(pointer, 4 * stride * lane), lane)}${vector})`;
  }
  return vector;
}

function loadBytes(fn: FunctionBuilder, { pointer, stride, count }: Lanes): Code {
  if (stride === 1 && count === LANES) {
    return `(i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero ${at(pointer)})))`;
  }
  let vector = fn.constant(0);
  for (let lane = 0; lane < count; lane++) {
    vector = `(v128.load8_lane ${at(advance(pointer, stride * lane), 4 * lane)}${vector})`;
  }
  return vector;
}

/** Stores the first `count` lanes of a float32 vector. */
export function store(
  fn: FunctionBuilder,
  { pointer, dtype, stride, count }: Lanes,
  value: Code,
): void {
  const words = dtype === "float32" ? value : `(i32x4.trunc_sat_f32x4_s${value})`;
  const bytes = bytesPer(dtype);
  if (bytes === 4 && stride === 1 && count === LANES) {
    return fn.emit(`(v128.store ${at(pointer)}${words})`);
  }
  const kept = fn.keep(words);
  for (let lane = 0; lane < count; lane++) {
    const target = at(advance(pointer, bytes * stride * lane), (lane * 4) / bytes);
    fn.emit(`(v128.store${8 * bytes}_lane ${target}${kept})`);
  }
}

/** Picks lanes: 0 to 3 from `a`, and 4 to 7 from `b`. */
export function shuffle(lanes: readonly number[], a: Code, b: Code): Code {
  const bytes = lanes.flatMap((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte));
  return `(i8x16.shuffle ${bytes.join(" ")}${a}${b})`;
}
