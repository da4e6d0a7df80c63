import { isNode } from "../../../host/platform.js";
import type { Step } from "../../graph/steps.js";
import type { Module } from "../../kernels/ir.js";
import { suitsBlas } from "../../kernels/products/sgemm.js";
import { encodeWasm, hasRelaxedSimd } from "../../targets/wasm/encode.js";
import { WASM } from "../../targets/wasm/target.js";
import { CpuEngine, type CpuOptions } from "../cpu/cpu-engine.js";
import { MAX_PAGES } from "../cpu/heap.js";
import type { Code } from "../cpu/instantiate.js";
import { findBlas, type Blas } from "./blas/find-blas.js";

const IMPORTS = `(import "engine" "memory"(memory 1 ${MAX_PAGES} shared))
  (import "engine" "sgemm"(func $sgemm(param${" i32".repeat(11)})))`;

/** Runs programs as WebAssembly SIMD, and large products in a system BLAS if there is one. */
export class WasmEngine extends CpuEngine {
  readonly name = "wasm";
  readonly #wantsBlas: boolean;

  constructor(options: CpuOptions = {}) {
    super(WASM, options);
    this.#wantsBlas = isNode && (options.blas ?? true);
  }

  protected override libraryFor(steps: readonly Step[]): Blas | undefined {
    const needsBlas = steps.some((step) => step.kind === "matmul" && suitsBlas(step.reads));
    const blas = this.#wantsBlas && needsBlas ? findBlas().blas : undefined;
    this.blas ??= blas?.description;
    return blas;
  }

  protected link(module: Module, _: WebAssembly.Memory, library?: Blas): Code {
    return linkWasm(module, library?.path);
  }
}

export function linkWasm(module: Module, blasPath?: string): Code {
  const bytes = encodeWasm(module, IMPORTS, hasRelaxedSimd());
  return { module: new WebAssembly.Module(bytes as BufferSource), blasPath };
}
