import assemble from "watr/compile";
import { FunctionBuilder, addressOf } from "./function-builder.js";
import type { Code, Pointer } from "./function-builder.js";

/** 4 GiB, in pages of 64 KiB. */
export const MAX_PAGES = 65_536;

/** Functions too rare in networks to be worth vectorizing, with their operand counts. */
const HOST_FUNCTIONS = { sin: 1, cos: 1, asin: 1, acos: 1, atan2: 2, pow: 2 };

/** Collects the functions of one module. V8 optimizes a function only between calls, so keep them small. */
export class ModuleBuilder {
  readonly #names = new Map<string, string>();
  #functions = "";

  /** Defines a function, unless one with this `key` exists, and returns its name. */
  define(key: string, parameterCount: number, build: (fn: FunctionBuilder) => void): string {
    let name = this.#names.get(key);
    if (name === undefined) {
      name = `$${key.split(" ", 1)[0]}${this.#names.size}`;
      this.#names.set(key, name);
      const fn = new FunctionBuilder(parameterCount);
      build(fn);
      this.#functions += `(func ${name}${fn.toString()})\n`;
    }
    return name;
  }

  /** Emits a call from `caller` to the function that `define` gives. */
  call(
    caller: FunctionBuilder,
    key: string,
    pointers: readonly Pointer[],
    build: (fn: FunctionBuilder) => void,
  ): void {
    const name = this.define(key, pointers.length, build);
    caller.emit(`(call ${name}${pointers.map(addressOf).join("")})`);
  }

  /** Assembles the module. Each of `tasks` is the body of a function, exported under its index. */
  assemble(tasks: readonly Code[]): WebAssembly.Module {
    const imports = `(import "engine" "memory"(memory 1 ${MAX_PAGES} shared))
      (import "engine" "sgemm"(func $sgemm(param${" i32".repeat(11)})))`;
    return new WebAssembly.Module(this.encode(tasks, imports) as BufferSource);
  }

  /** The bytes of a module that gets its memory, and any BLAS, from `imports`. */
  encode(tasks: readonly Code[], imports: Code): Uint8Array {
    const hostImports = Object.entries(HOST_FUNCTIONS).map(
      ([name, count]) =>
        `(import "math" "${name}"(func $${name}(param${" f64".repeat(count)})(result f64)))`,
    );
    const exports = tasks.map((body, index) => `(func(export "${index}")${body})`);
    const text = `(module ${imports}${hostImports.join("")}${this.#functions}${exports.join("")})`;
    return assemble(text) as Uint8Array;
  }
}
