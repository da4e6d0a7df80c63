// The instructions that we emit, by their names and encodings in Intel's manual (volume 2).

export interface Form {
  /** As a disassembler prints it, with an AVX-512 name after a slash if that differs. */
  readonly name: string;
  /** 0 for a general instruction. Otherwise the opcode map: 1 for 0F, 2 for 0F38 and 3 for 0F3A. */
  readonly map: number;
  /** The implied prefix: none, 66, F3 or F2. */
  readonly prefix: number;
  /** A general instruction's may have a second byte, after 0F. */
  readonly opcode: number;
  /** Which operand gets the result. "both" is `reg`, which is read too. */
  readonly writes: "reg" | "both" | "second" | "rm" | "none";
  readonly isWide: boolean;
  /** Stands for `reg`, where that field extends the opcode. */
  readonly digit: number;
  /** Of the operand in memory, if that is not a whole vector. AVX-512 scales short offsets by it. */
  readonly memoryBytes: number;
  readonly immediateBytes: number;
}

type Details = Partial<Omit<Form, "name" | "map" | "prefix" | "opcode">>;

const [NONE, P66, PF3, PF2] = [0, 1, 2, 3];

function form(name: string, prefix: number, map: number, opcode: number, details?: Details): Form {
  const { writes = "reg", isWide = false, digit = 0, memoryBytes = 0 } = details ?? {};
  const immediateBytes = details?.immediateBytes ?? (map === 3 ? 1 : 0);
  return { name, map, prefix, opcode, writes, isWide, digit, memoryBytes, immediateBytes };
}

const general = (name: string, opcode: number, details?: Details): Form =>
  form(name, NONE, 0, opcode, details);
const packed = (name: string, opcode: number): Form => form(name, NONE, 1, opcode);
const shift = (name: string, digit: number): Form =>
  form(name, P66, 1, 0x72, { writes: "second", digit, immediateBytes: 1 });

export const X86 = {
  mov: general("mov", 0x8b),
  movTo: general("mov", 0x89, { writes: "rm" }),
  movImmediate: general("mov", 0xc7, { writes: "rm", immediateBytes: 4 }),
  lea: general("lea", 0x8d),
  imul: general("imul", 0x69, { immediateBytes: 4 }),
  cmp: general("cmp", 0x3b, { writes: "none" }),
  setne: general("setne", 0x0f95, { writes: "rm" }),
  setb: general("setb", 0x0f92, { writes: "rm" }),
  movzx: general("movzx", 0x0fb6),
  mov64: general("mov", 0x8b, { isWide: true }),
  movTo64: general("mov", 0x89, { writes: "rm", isWide: true }),
  lea64: general("lea", 0x8d, { isWide: true }),
  and64: general("and", 0x81, { writes: "rm", isWide: true, digit: 4, immediateBytes: 4 }),
  call: general("call", 0xff, { writes: "none", digit: 2 }),

  movups: packed("vmovups", 0x10),
  movupsTo: form("vmovups", NONE, 1, 0x11, { writes: "rm" }),
  movss: form("vmovss", PF3, 1, 0x10, { memoryBytes: 4 }),
  movssTo: form("vmovss", PF3, 1, 0x11, { writes: "rm", memoryBytes: 4 }),
  movq: form("vmovq", PF3, 1, 0x7e, { isWide: true, memoryBytes: 8 }),
  movqTo: form("vmovq", P66, 1, 0xd6, { writes: "rm", isWide: true, memoryBytes: 8 }),
  movdTo: form("vmovd", P66, 1, 0x7e, { writes: "rm", memoryBytes: 4 }),
  broadcastss: form("vbroadcastss", P66, 2, 0x18, { memoryBytes: 4 }),
  insertps: form("vinsertps", P66, 3, 0x21, { memoryBytes: 4 }),
  extractps: form("vextractps", P66, 3, 0x17, { writes: "rm", memoryBytes: 4 }),
  pinsrb: form("vpinsrb", P66, 3, 0x20, { memoryBytes: 1 }),
  pextrb: form("vpextrb", P66, 3, 0x14, { writes: "rm", memoryBytes: 1 }),
  insertQuad: form("vinsertf128/vinsertf32x4", P66, 3, 0x18, { memoryBytes: 16 }),
  extractQuad: form("vextractf128/vextractf32x4", P66, 3, 0x19, { writes: "rm", memoryBytes: 16 }),
  pmovzxbd: form("vpmovzxbd", P66, 2, 0x31, { memoryBytes: 16 }),
  permilps: form("vpermilps", P66, 3, 0x04),
  unpcklps: packed("vunpcklps", 0x14),
  unpckhps: packed("vunpckhps", 0x15),

  sqrtps: packed("vsqrtps", 0x51),
  andps: packed("vandps", 0x54),
  andnps: packed("vandnps", 0x55),
  orps: packed("vorps", 0x56),
  xorps: packed("vxorps", 0x57),
  addps: packed("vaddps", 0x58),
  mulps: packed("vmulps", 0x59),
  subps: packed("vsubps", 0x5c),
  minps: packed("vminps", 0x5d),
  divps: packed("vdivps", 0x5e),
  maxps: packed("vmaxps", 0x5f),
  cmpps: form("vcmpps", NONE, 1, 0xc2, { immediateBytes: 1 }),
  roundps: form("vroundps/vrndscaleps", P66, 3, 0x08),
  fmadd213ps: form("vfmadd213ps", P66, 2, 0xa8, { writes: "both" }),
  fmadd231ps: form("vfmadd231ps", P66, 2, 0xb8, { writes: "both" }),
  paddd: form("vpaddd", P66, 1, 0xfe),
  psubd: form("vpsubd", P66, 1, 0xfa),
  pslld: shift("vpslld", 6),
  psrad: shift("vpsrad", 4),
  cvtdq2ps: packed("vcvtdq2ps", 0x5b),
  cvttps2dq: form("vcvttps2dq", PF3, 1, 0x5b),
  cvtss2sd: form("vcvtss2sd", PF3, 1, 0x5a, { memoryBytes: 4 }),
  cvtsd2ss: form("vcvtsd2ss", PF2, 1, 0x5a, { isWide: true, memoryBytes: 8 }),

  // AVX2 alone.
  maskmovps: form("vmaskmovps", P66, 2, 0x2c),
  perm2f128: form("vperm2f128", P66, 3, 0x06),

  // AVX-512 alone.
  kmovw: form("kmovw", NONE, 1, 0x90),
  pmovm2d: form("vpmovm2d", PF3, 2, 0x38),
  pmovdbTo: form("vpmovdb", PF3, 2, 0x31, { writes: "rm", memoryBytes: 16 }),
  shuff32x4: form("vshuff32x4", P66, 3, 0x23),
  pternlogd: form("vpternlogd", P66, 3, 0x25, { writes: "both" }),
};

/** Instructions without operands, as their bytes. */
export const BARE = {
  ret: [0xc3],
  vzeroupper: [0xc5, 0xf8, 0x77],
  cpuid: [0x0f, 0xa2],
  xgetbv: [0x0f, 0x01, 0xd0],
};

/** Jumps and the call, as the bytes before their 32-bit distance. */
export const BRANCH = {
  call: [0xe8],
  always: [0xe9],
  below: [0x0f, 0x82],
  notBelow: [0x0f, 0x83],
  equal: [0x0f, 0x84],
  notEqual: [0x0f, 0x85],
};
