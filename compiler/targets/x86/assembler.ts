import type { Form } from "./forms.js";
import { Memory, instruction, type Instruction, type Operand, type Register } from "./operands.js";

/** Each constant has a cache line, which is the longest vector. */
const CONSTANT_WORDS = 16;

/** Encodes instructions whose registers have their numbers. Constants lie before the code. */
export class Assembler {
  position = 0;
  #bytes = new Uint8Array(1 << 14);
  readonly #constants: (readonly number[])[] = [];
  readonly #constantPlaces = new Map<number | string, Memory>();

  /** Where a constant is: `words`, repeated to fill a vector. */
  constant(words: readonly number[]): Memory {
    const key = words.length === 1 ? words[0] : words.join();
    let place = this.#constantPlaces.get(key);
    if (!place) {
      place = new Memory(undefined, -4 * CONSTANT_WORDS * this.#constants.push(words));
      this.#constantPlaces.set(key, place);
    }
    return place;
  }

  /** Where a 64-bit address is kept. */
  address(address: bigint): Memory {
    return this.constant([...new Int32Array(BigUint64Array.of(address).buffer)]);
  }

  /** The constants and then the code, and where the code starts. */
  finish(): { bytes: Uint8Array; start: number } {
    const start = 4 * CONSTANT_WORDS * this.#constants.length;
    const bytes = new Uint8Array(start + this.position);
    const words = new Int32Array(bytes.buffer, 0, start / 4);
    this.#constants.forEach((pattern, index) => {
      const first = words.length - CONSTANT_WORDS * (index + 1);
      for (let i = 0; i < CONSTANT_WORDS; i++) words[first + i] = pattern[i % pattern.length];
    });
    bytes.set(this.#bytes.subarray(0, this.position), start);
    return { bytes, start };
  }

  raw(bytes: readonly number[]): void {
    this.#reserve();
    for (let i = 0; i < bytes.length; i++) this.#bytes[this.position++] = bytes[i];
  }

  /** Jumps to, or calls, `target`. If that is not known yet, give `aim` the position after this. */
  branch(opcode: readonly number[], target = 0): void {
    this.raw(opcode);
    this.position += 4;
    this.aim(this.position, target);
  }

  aim(end: number, target: number): void {
    const { position } = this;
    this.position = end - 4;
    this.#integer(target - end, 4);
    this.position = position;
  }

  /** Adds an instruction that has no `second` operand. */
  put(form: Form, reg: Register | undefined, rm: Operand, size = 0, immediate = 0): void {
    this.add(instruction(form, size, reg, undefined, rm, immediate));
  }

  add({ form, size, reg, second, rm, immediate, isMasked }: Instruction): void {
    this.#reserve();
    const bytes = this.#bytes;
    const r = reg ? reg.number : form.digit;
    const v = second ? second.number : 0;
    const inMemory = rm instanceof Memory;
    const b = inMemory ? (rm.base?.number ?? 0) : rm.number;
    // The bit that extends a memory operand's index is also the fifth of a register's number.
    const x = inMemory ? (rm.index?.number ?? 0) >> 3 : b >> 4;
    const rxb = (((r >> 3) & 1) << 2) | (x << 1) | ((b >> 3) & 1);
    const w = form.isWide ? 1 : 0;
    let scale = 1;

    if (form.map === 0) {
      // A byte register past the fourth needs the prefix even if it is empty.
      if (w || rxb || form.opcode > 0xff) bytes[this.position++] = 0x40 | (w << 3) | rxb;
      if (form.opcode > 0xff) bytes[this.position++] = form.opcode >> 8;
    } else if (size === 64 || isMasked || (r | v | b) >= 16) {
      const zeroes = isMasked && form.writes === "reg" ? 0x80 : 0;
      bytes[this.position++] = 0x62;
      bytes[this.position++] = ((~rxb & 7) << 5) | (~r & 16) | form.map;
      bytes[this.position++] = (w << 7) | ((~v & 15) << 3) | 4 | form.prefix;
      bytes[this.position++] = zeroes | ((size >> 5) << 5) | ((~v & 16) >> 1) | (isMasked ? 1 : 0);
      scale = form.memoryBytes || size;
    } else {
      bytes[this.position++] = 0xc4;
      bytes[this.position++] = ((~rxb & 7) << 5) | form.map;
      bytes[this.position++] = (w << 7) | ((~v & 15) << 3) | ((size >> 5) << 2) | form.prefix;
    }
    bytes[this.position++] = form.opcode;
    if (inMemory) this.#memory((r & 7) << 3, rm, scale, form.immediateBytes);
    else bytes[this.position++] = 0xc0 | ((r & 7) << 3) | (b & 7);
    this.#integer(immediate, form.immediateBytes);
  }

  #memory(regField: number, { base, index, offset }: Memory, scale: number, after: number): void {
    const bytes = this.#bytes;
    if (!base) {
      bytes[this.position++] = regField | 5;
      return this.#integer(offset - (this.position + 4 + after), 4);
    }
    const low = base.number & 7;
    const short = offset / scale;
    // With no offset, the fifth register's number would mean "no base".
    const mode = offset === 0 && low !== 5 ? 0 : short === (short << 24) >> 24 ? 1 : 2;
    if (index || low === 4) {
      bytes[this.position++] = (mode << 6) | regField | 4;
      bytes[this.position++] = (((index?.number ?? 4) & 7) << 3) | low;
    } else {
      bytes[this.position++] = (mode << 6) | regField | low;
    }
    if (mode > 0) this.#integer(mode === 1 ? short : offset, mode === 1 ? 1 : 4);
  }

  #integer(value: number, length: number): void {
    for (let i = 0; i < length; i++) this.#bytes[this.position++] = value >> (8 * i);
  }

  /** Makes room for the longest instruction. */
  #reserve(): void {
    if (this.position + 16 <= this.#bytes.length) return;
    const larger = new Uint8Array(2 * this.#bytes.length);
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}
