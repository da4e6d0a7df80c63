import type { Assembler } from "./assembler.js";
import type { Form } from "./forms.js";
import { Memory, Register, instruction, type Instruction, type Operand } from "./operands.js";

/** A place to jump to. Its position is known once it has been assembled. */
export interface Label {
  position: number | undefined;
  /** The ends of the jumps that wait for it. */
  readonly jumps: number[];
}

/** What is not an instruction with operands: a label, a branch, or bare bytes. */
export interface Mark {
  readonly form?: undefined;
  readonly assemble: (assembler: Assembler) => void;
}

/** Stands for the place where a kernel's caller left its arguments, which depends on the frame's size. */
export const ARGUMENTS = new Register(false, 4);

/** A use in a loop counts for this many outside it. */
const PASSES = 8;

/** One kernel's instructions, on as many registers as it likes, and when each of those is needed. */
export class Listing {
  readonly lines: (Instruction | Mark)[] = [];
  /** In the order of their first use. */
  readonly registers: Register[] = [];
  /** The lines that call, and so overwrite every register. */
  readonly calls: number[] = [];
  /** The bytes at the top of the stack that calls use. */
  outgoingBytes = 0;
  #weight = 1;

  /** `size` is the length of a vector in bytes. */
  constructor(
    readonly assembler: Assembler,
    readonly size: number,
  ) {}

  add(
    form: Form,
    size: number,
    reg: Register | undefined,
    second: Register | undefined,
    rm: Operand,
    immediate?: number,
    isMasked?: boolean,
  ): void {
    this.#use(reg);
    this.#use(second);
    if (rm instanceof Memory) {
      this.#use(rm.base);
      this.#use(rm.index);
    } else {
      this.#use(rm);
    }
    this.lines.push(instruction(form, size, reg, second, rm, immediate, isMasked));
  }

  /** Adds an instruction whose result is a new vector, unless it is to go `into` a given one. */
  make(
    form: Form,
    second: Register | undefined,
    rm: Operand,
    immediate?: number,
    size = this.size,
    into = new Register(true),
  ): Register {
    this.add(form, size, into, second, rm, immediate);
    return into;
  }

  mark(assemble: Mark["assemble"]): void {
    this.lines.push({ assemble });
  }

  /** Notes that the next line calls, with `bytes` of arguments. */
  noteCall(bytes: number): void {
    this.calls.push(this.lines.length);
    this.outgoingBytes = Math.max(this.outgoingBytes, bytes);
  }

  jump(opcode: readonly number[], label: Label): void {
    this.mark((assembler) => {
      assembler.branch(opcode, label.position);
      label.jumps.push(assembler.position);
    });
  }

  place(label: Label): void {
    this.mark((assembler) => {
      label.position = assembler.position;
      for (const end of label.jumps) assembler.aim(end, label.position);
    });
  }

  /** Adds a loop's lines. What it reads from before it is needed until its end. */
  loop(addLines: () => void): void {
    const [start, earlier] = [this.lines.length, this.registers.length];
    this.#weight *= PASSES;
    addLines();
    this.#weight /= PASSES;
    for (let i = 0; i < earlier; i++) {
      if (this.registers[i].end >= start) this.registers[i].end = this.lines.length - 1;
    }
  }

  #use(register: Register | undefined): void {
    if (!register || register.number >= 0) return;
    if (register.start < 0) {
      register.start = this.lines.length;
      this.registers.push(register);
    }
    register.end = this.lines.length;
    register.uses += this.#weight;
  }
}

export function newLabel(): Label {
  return { position: undefined, jumps: [] };
}
