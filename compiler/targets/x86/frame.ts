import { EngineError } from "../../../core/errors.js";
import { allocate } from "./allocate.js";
import type { Assembler } from "./assembler.js";
import { BARE, X86 } from "./forms.js";
import { ARGUMENTS, type Listing } from "./listing.js";
import { GENERAL, HEAP, Memory, RSP, VECTORS } from "./operands.js";
import type { Instruction, Register } from "./operands.js";

/** Inside every kernel the stack pointer is a multiple of this, so that a vector there is in one cache line. */
export const STACK_ALIGNMENT = 64;
const RETURN_ADDRESS_BYTES = 8;
/** Kernels call each other three deep, on a stack of 2 MiB. */
const MAX_FRAME_BYTES = 2 ** 18;

const FREE_GENERAL = GENERAL.filter((register) => register !== RSP && register !== HEAP);
/** AVX2 has the first 16, and AVX-512 all. */
const FREE_VECTORS: Record<number, Register[]> = { 32: VECTORS.slice(0, 16), 64: VECTORS };

/** Assembles a kernel: its registers get numbers, or places in its frame on the stack. */
export function assembleKernel(listing: Listing): void {
  const { assembler, registers, calls, size } = listing;
  const spare = [false, true].map((isVector) =>
    allocate(
      registers.filter((register) => register.isVector === isVector),
      isVector ? FREE_VECTORS[size] : FREE_GENERAL,
      calls,
    ),
  );

  let used = listing.outgoingBytes;
  for (const register of registers) {
    if (register.number >= 0) continue;
    const bytes = register.isVector ? size : 4;
    register.slot = roundUp(used, bytes);
    used = register.slot + bytes;
  }
  if (used > MAX_FRAME_BYTES) {
    throw new EngineError(
      `One loop of this program holds ${used} bytes at once, but the native engine allows ` +
        `${MAX_FRAME_BYTES}. Use engine: "wasm".`,
    );
  }
  const frame = roundUp(used + RETURN_ADDRESS_BYTES, STACK_ALIGNMENT) - RETURN_ADDRESS_BYTES;
  const spills = spare.some(({ length }) => length > 0);

  assembler.put(X86.lea64, RSP, new Memory(RSP, -frame));
  for (let line of listing.lines) {
    if (!line.form) {
      line.assemble(assembler);
      continue;
    }
    if (line.rm instanceof Memory && line.rm.base === ARGUMENTS)
      line = { ...line, rm: new Memory(RSP, frame + RETURN_ADDRESS_BYTES + line.rm.offset) };
    if (spills) addWithSpills(assembler, line, spare, size);
    else assembler.add(line);
  }
  assembler.put(X86.lea64, RSP, new Memory(RSP, frame));
  assembler.raw(BARE.ret);
}

/** Lends `spare` registers, general and vector, to the operands that live on the stack. */
function addWithSpills(
  assembler: Assembler,
  line: Instruction,
  spare: readonly (readonly Register[])[],
  size: number,
): void {
  const { form, reg, second, rm } = line;
  const inMemory = rm instanceof Memory;
  const result = { reg, both: reg, second, rm, none: undefined }[form.writes];
  const read = [
    form.writes === "reg" ? undefined : reg,
    form.writes === "second" ? undefined : second,
    ...(inMemory ? [rm.base, rm.index] : form.writes === "rm" ? [] : [rm]),
  ];
  const lent: Register[] = [];
  const lend = (register: Register): void => {
    const taken = lent.filter(({ isVector }) => isVector === register.isVector).length;
    register.number = spare[Number(register.isVector)][taken].number;
    lent.push(register);
  };

  for (const register of read) {
    if (!register || register.number >= 0) continue;
    lend(register);
    assembler.put(register.isVector ? X86.movups : X86.mov, register, slotOf(register), size);
  }
  const spilled = result && !(result instanceof Memory) && result.slot >= 0 ? result : undefined;
  if (spilled && spilled.number < 0) lend(spilled);
  assembler.add(line);
  if (spilled)
    assembler.put(spilled.isVector ? X86.movupsTo : X86.movTo, spilled, slotOf(spilled), size);
  for (const register of lent) register.number = -1;
}

function slotOf(register: Register): Memory {
  return new Memory(RSP, register.slot);
}

function roundUp(value: number, unit: number): number {
  return Math.ceil(value / unit) * unit;
}
