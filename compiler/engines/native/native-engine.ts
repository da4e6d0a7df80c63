import type { Module } from "../../kernels/ir.js";
import type { Target } from "../../kernels/target.js";
import { CpuEngine, type CpuOptions } from "../cpu/cpu-engine.js";
import type { Code } from "../cpu/instantiate.js";
import { linkNative } from "./link.js";
import { freeCode, type Pages } from "./system.js";

function freeAll(pages: Pages[]): void {
  pages.splice(0).forEach(freeCode);
}

/** Frees the code of engines that nobody disposed of. A program keeps its engine alive. */
const forgotten = new FinalizationRegistry(freeAll);

/** Runs programs as x86-64 code that it writes itself. */
export class NativeEngine extends CpuEngine {
  readonly name = "native";
  readonly #pages: Pages[] = [];

  /** `target` must be one that `findNative` allows. */
  constructor(target: Target, options: CpuOptions = {}) {
    super(target, options);
    forgotten.register(this, this.#pages);
  }

  override dispose(): void {
    super.dispose();
    freeAll(this.#pages);
  }

  protected link(module: Module, memory: WebAssembly.Memory): Code {
    const { code, pages } = linkNative(module, this.target, memory);
    this.#pages.push(pages);
    return code;
  }
}
