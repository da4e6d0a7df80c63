import { compilePhases } from "../../compiler/engines/cpu/compile-phases.js";
import { linkNative } from "../../compiler/engines/native/link.js";
import { linkWasm } from "../../compiler/engines/wasm/wasm-engine.js";
import { ModuleBuilder } from "../../compiler/kernels/module.js";
import { WASM } from "../../compiler/targets/wasm/target.js";

/** What a CPU engine makes of a program's phases, for tests that hand out the tasks themselves. */
export function linkPhases(phases, heap, target) {
  const module = new ModuleBuilder(target);
  compilePhases(module, phases, heap);
  const code = target === WASM ? linkWasm(module) : linkNative(module, target, heap.memory).code;
  return { ...code, memory: heap.memory };
}
