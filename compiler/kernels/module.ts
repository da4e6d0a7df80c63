import { FunctionBuilder } from "./function-builder.js";
import type { Kernel, Module } from "./ir.js";
import type { Target } from "./target.js";

/** Collects the functions of one module. V8 optimizes a function only between calls, so keep them small. */
export class ModuleBuilder implements Module {
  readonly kernels: Kernel[] = [];
  readonly tasks: Kernel[] = [];
  readonly #indices = new Map<string, number>();

  constructor(readonly target: Target) {}

  /** Defines a kernel, unless one with this `key` exists, and returns its index. */
  define(key: string, parameterCount: number, build: (fn: FunctionBuilder) => void): number {
    let index = this.#indices.get(key);
    if (index === undefined) {
      const fn = new FunctionBuilder(this, parameterCount);
      build(fn);
      index = this.kernels.push(fn) - 1;
      this.#indices.set(key, index);
    }
    return index;
  }

  addTask(): FunctionBuilder {
    const fn = new FunctionBuilder(this, 0);
    this.tasks.push(fn);
    return fn;
  }
}
