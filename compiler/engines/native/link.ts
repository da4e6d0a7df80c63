import { process } from "../../../host/node.js";
import type { Module } from "../../kernels/ir.js";
import type { Target } from "../../kernels/target.js";
import { encodeX86 } from "../../targets/x86/encode.js";
import type { Code } from "../cpu/instantiate.js";
import { addressOfMemory } from "./ffi.js";
import { hostFunction, loadCode, type Pages } from "./system.js";

/** Makes machine code that works on `memory`. The caller frees its pages. */
export function linkNative(
  module: Module,
  { lanes }: Target,
  memory: WebAssembly.Memory,
): { code: Code; pages: Pages } {
  const { bytes, start, tasks } = encodeX86(module, {
    lanes,
    isWindows: process.platform === "win32",
    heap: addressOfMemory(memory),
    host: hostFunction,
  });
  const pages = loadCode(bytes);
  return { code: { entry: pages.address + BigInt(start), tasks }, pages };
}
