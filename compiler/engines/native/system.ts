// What machine code needs from the operating system.
import type * as Koffi from "koffi";
import { EngineError } from "../../../core/errors.js";
import { loadSafely } from "../../../host/workers/loading-gate.js";
import { process } from "../../../host/node.js";
import type { HostFunction } from "../../kernels/ir.js";
import { koffi } from "./ffi.js";

/** Memory that holds code. */
export interface Pages {
  readonly address: bigint;
  readonly length: number;
}

interface System {
  /** Gives pages that can be written, or undefined. */
  readonly allocate: (length: number) => bigint | undefined;
  /** Lets them be run and no longer written, and tells whether the system agreed. */
  readonly seal: (pages: Pages) => boolean;
  readonly free: (pages: Pages) => void;
  /** The C library. */
  readonly c: Koffi.LibraryHandle;
}

function linux(): System {
  // Node is itself linked to the C and maths libraries, whatever their files are called here.
  const c = koffi().load(null);
  const mmap = c.func("intptr_t mmap(uintptr_t, size_t, int, int, int, int64_t)");
  const mprotect = c.func("int mprotect(uintptr_t, size_t, int)");
  const munmap = c.func("int munmap(uintptr_t, size_t)");
  const [READ_WRITE, READ_EXECUTE, PRIVATE_ANONYMOUS] = [3, 5, 0x22];
  return {
    allocate: (length) => asAddress(mmap(0, length, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)),
    seal: ({ address, length }) => mprotect(address, length, READ_EXECUTE) === 0,
    free: ({ address, length }) => void munmap(address, length),
    c,
  };
}

function windows(): System {
  const kernel = koffi().load("kernel32.dll");
  const alloc = kernel.func("intptr_t VirtualAlloc(uintptr_t, size_t, uint32_t, uint32_t)");
  const protect = kernel.func("int VirtualProtect(uintptr_t, size_t, uint32_t, void *)");
  const free = kernel.func("int VirtualFree(uintptr_t, size_t, uint32_t)");
  const [COMMIT_RESERVE, RELEASE, READ_WRITE, EXECUTE_READ] = [0x3000, 0x8000, 4, 0x20];
  return {
    allocate: (length) => asAddress(alloc(0, length, COMMIT_RESERVE, READ_WRITE)),
    seal: ({ address, length }) => protect(address, length, EXECUTE_READ, new Uint32Array(1)) !== 0,
    free: ({ address }) => void free(address, 0, RELEASE),
    c: koffi().load("ucrtbase.dll"),
  };
}

/** Failure is −1 on Linux and 0 on Windows. */
function asAddress(result: unknown): bigint | undefined {
  const address = BigInt(result as number);
  return address > 0n ? address : undefined;
}

export const SYSTEMS: Partial<Record<NodeJS.Platform, () => System>> = { linux, win32: windows };

interface OpenSystem extends System {
  readonly copy: (to: bigint, from: Uint8Array, length: number) => void;
  readonly signature: Koffi.TypeObject;
}

let opened: OpenSystem | undefined;

/** koffi makes a thread's stack as it opens a library, so this must come before any call. */
function system(): OpenSystem {
  return (opened ??= loadSafely(() => {
    const parts = SYSTEMS[process.platform]!();
    const copy = parts.c.func("void memcpy(uintptr_t, const void *, size_t)");
    return { ...parts, copy, signature: koffi().proto("int32_t", ["uint32_t"]) };
  }));
}

/** Copies code to pages of its own, which are never writable and executable at once. */
export function loadCode(bytes: Uint8Array): Pages {
  const { allocate, copy, seal, free } = system();
  const { length } = bytes;
  const address = allocate(length);
  if (address !== undefined) {
    copy(address, bytes, length);
    if (seal({ address, length })) return { address, length };
    free({ address, length });
  }
  throw new EngineError(`The system refused ${length} bytes of executable memory.`);
}

export function freeCode(pages: Pages): void {
  system().free(pages);
}

export function hostFunction(name: HostFunction): bigint {
  return loadSafely(() => system().c.symbol(name) as bigint);
}

/** The C function `int32_t f(uint32_t)` at `address`. */
export function functionAt(address: bigint): (argument: number) => number {
  const { signature } = system();
  return loadSafely(() => koffi().decode(address, signature) as (argument: number) => number);
}
