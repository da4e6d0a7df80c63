import type * as Koffi from "koffi";
import { loadSafely } from "../../../host/workers/loading-gate.js";
import { requirePackage } from "../../../host/node.js";

let loaded: typeof Koffi | undefined;

/** The optional package through which we call native code. It throws if that is not installed. */
export function koffi(): typeof Koffi {
  return (loaded ??= loadSafely(() => requirePackage("koffi") as typeof Koffi));
}

/** Shared memory never moves, so its address holds for as long as it lives. */
export function addressOfMemory(memory: WebAssembly.Memory): bigint {
  return koffi().address(new Uint8Array(memory.buffer));
}
