import type { HostFunction, Kernel, Module } from "../../kernels/ir.js";
import { Assembler } from "./assembler.js";
import { BARE, X86 } from "./forms.js";
import { STACK_ALIGNMENT, assembleKernel } from "./frame.js";
import { Listing } from "./listing.js";
import { GENERAL, HEAP, Memory, RAX, RBP, RBX, RCX, RDI, RSI, RSP, VECTORS } from "./operands.js";
import { selectInstructions } from "./select.js";

/** What the code must know of the process that it will run in. */
export interface Surroundings {
  /** The floats in a vector: 8 for AVX2, and 16 for AVX-512. */
  readonly lanes: number;
  readonly isWindows: boolean;
  /** The address of the engine's memory. */
  readonly heap: bigint;
  readonly host: (name: HostFunction) => bigint;
}

export interface MachineCode {
  readonly bytes: Uint8Array;
  /** Where the C function `void run(uint32_t task)` starts. Constants come before it. */
  readonly start: number;
  /** The argument that runs each task. */
  readonly tasks: readonly number[];
}

export function encodeX86(module: Module, surroundings: Surroundings): MachineCode {
  const assembler = new Assembler();
  assembleEntry(assembler, surroundings);
  const kernels: number[] = [];
  const assemble = (kernel: Kernel): number => {
    const { position } = assembler;
    const listing = new Listing(assembler, 4 * surroundings.lanes);
    selectInstructions(kernel, listing, { kernels, host: surroundings.host });
    assembleKernel(listing);
    return position;
  };
  for (const kernel of module.kernels) kernels.push(assemble(kernel));
  const tasks = module.tasks.map(assemble);
  return { ...assembler.finish(), tasks };
}

/** Kernels may write over any register, so this keeps those that a C caller expects to find again. */
function assembleEntry(assembler: Assembler, { isWindows, heap }: Surroundings): void {
  const general = [RBX, RBP, RSI, RDI, ...GENERAL.slice(12)];
  const vectors = isWindows ? VECTORS.slice(6, 16) : [];
  const saved = [...general, ...vectors].map((register, i) => ({
    register,
    place: new Memory(RSP, 16 * (i + 1)),
  }));

  assembler.put(X86.mov, RAX, isWindows ? RCX : RDI);
  assembler.put(X86.mov64, RCX, RSP);
  assembler.put(X86.lea64, RSP, new Memory(RSP, -16 * (saved.length + 1)));
  assembler.put(X86.and64, undefined, RSP, 0, -STACK_ALIGNMENT);
  assembler.put(X86.movTo64, RCX, new Memory(RSP, 0));
  for (const { register, place } of saved)
    assembler.put(register.isVector ? X86.movupsTo : X86.movTo64, register, place, 16);

  assembler.put(X86.mov64, HEAP, assembler.address(heap));
  assembler.put(X86.lea64, RCX, new Memory(undefined, 0));
  assembler.put(X86.lea64, RAX, new Memory(RAX, 0, RCX));
  assembler.put(X86.call, undefined, RAX);

  // Code without AVX is slow while the upper lanes hold anything.
  assembler.raw(BARE.vzeroupper);
  for (const { register, place } of saved)
    assembler.put(register.isVector ? X86.movups : X86.mov64, register, place, 16);
  assembler.put(X86.mov64, RSP, new Memory(RSP, 0));
  assembler.raw(BARE.ret);
}
