import { Assembler } from "./assembler.js";
import { BARE, X86 } from "./forms.js";
import { GENERAL, RAX, RBX, RCX, type Register } from "./operands.js";

/** Runs code that returns a 32-bit integer, under either calling convention. */
export type Ask = (code: Uint8Array) => number;

/** In ECX of CPUID's leaf 1: FMA, the system's use of XSAVE, and AVX. */
const AVX_AND_FMA = (1 << 12) | (1 << 27) | (1 << 28);
/** In EBX of leaf 7: AVX2; and AVX-512's F, DQ, BW and VL. */
const [AVX2, AVX512] = [1 << 5, (1 << 16) | (1 << 17) | (1 << 30) | (1 << 31)];
/** In XCR0: the registers that the system saves when it switches threads. */
const [SAVES_AVX, SAVES_AVX512] = [0b110, 0b1110_0110];

/** The floats in the longest vector that the processor and the system both support: 16, 8 or 0. */
export function supportedLanes(ask: Ask): number {
  const cpuid = (leaf: number, result: Register): number => ask(question(BARE.cpuid, leaf, result));
  const has = (bits: number, wanted: number): boolean => (bits & wanted) === wanted;
  // XGETBV is itself an illegal instruction unless the system uses XSAVE.
  if (cpuid(0, RAX) < 7 || !has(cpuid(1, RCX), AVX_AND_FMA)) return 0;
  const [features, saved] = [cpuid(7, RBX), ask(question(BARE.xgetbv, 0, RAX))];
  if (!has(features, AVX2) || !has(saved, SAVES_AVX)) return 0;
  return has(features, AVX512) && has(saved, SAVES_AVX512) ? 16 : 8;
}

function question(instruction: readonly number[], leaf: number, result: Register): Uint8Array {
  const assembler = new Assembler();
  const keeper = GENERAL[8];
  assembler.put(X86.mov64, keeper, RBX);
  assembler.put(X86.movImmediate, undefined, RAX, 0, leaf);
  assembler.put(X86.movImmediate, undefined, RCX, 0, 0);
  assembler.raw(instruction);
  assembler.put(X86.mov, RAX, result);
  assembler.put(X86.mov64, RBX, keeper);
  assembler.raw(BARE.ret);
  return assembler.finish().bytes;
}
