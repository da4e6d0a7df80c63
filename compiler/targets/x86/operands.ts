import type { Form } from "./forms.js";

/** A value that needs a register. The allocator gives it a `number`, or else a place on the stack. */
export class Register {
  /** The first and the last instruction between which it is needed. */
  start = -1;
  end = -1;
  /** How often it is used, with uses in loops counted many times. */
  uses = 0;
  /** Its offset from the stack pointer, if it has no register. */
  slot = -1;

  constructor(
    readonly isVector: boolean,
    public number = -1,
  ) {}
}

/** At `base + index + offset`. Without a base, `offset` counts from the start of the code. */
export class Memory {
  constructor(
    readonly base: Register | undefined,
    readonly offset: number,
    readonly index?: Register,
  ) {}
}

export type Operand = Register | Memory;

/** The operands are named for their fields in the encoding. `second` is VEX's `vvvv`. */
export interface Instruction {
  readonly form: Form;
  /** The length of its vectors in bytes. */
  readonly size: number;
  readonly reg: Register | undefined;
  readonly second: Register | undefined;
  readonly rm: Operand;
  readonly immediate: number;
  /** Whether it moves only the lanes that `MASK` has. */
  readonly isMasked: boolean;
}

export function instruction(
  form: Form,
  size: number,
  reg: Register | undefined,
  second: Register | undefined,
  rm: Operand,
  immediate = 0,
  isMasked = false,
): Instruction {
  return { form, size, reg, second, rm, immediate, isMasked };
}

export const GENERAL = Array.from({ length: 16 }, (_, i) => new Register(false, i));
export const VECTORS = Array.from({ length: 32 }, (_, i) => new Register(true, i));
export const [RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI] = GENERAL;
/** Holds the start of the engine's memory. Addresses are 32-bit offsets from it, as in WebAssembly. */
export const HEAP = GENERAL[15];
/** AVX-512's k1, which is set just before each use. */
export const MASK = new Register(false, 1);
