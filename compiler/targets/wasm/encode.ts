import assemble from "watr/compile";
import { HOST_FUNCTIONS, type Module } from "../../kernels/ir.js";
import { renderKernel, type Code } from "./render-kernel.js";

let isRelaxed: boolean | undefined;

export function hasRelaxedSimd(): boolean {
  return (isRelaxed ??= WebAssembly.validate(
    assemble(
      `(func (param v128) (result v128) (f32x4.relaxed_madd ${"(local.get 0)".repeat(3)}))`,
    ) as BufferSource,
  ));
}

/** The bytes of a module that exports each task under its index. `imports` give its memory and any BLAS. */
export function encodeWasm(
  { kernels, tasks }: Module,
  imports: Code,
  relaxed: boolean,
): Uint8Array {
  const text = [
    imports,
    ...Object.entries(HOST_FUNCTIONS).map(
      ([name, count]) =>
        `(import "math" "${name}"(func $${name}(param${" f64".repeat(count)})(result f64)))`,
    ),
    ...kernels.map((kernel, index) => `(func $${index}${renderKernel(kernel, relaxed)})`),
    ...tasks.map((task, index) => `(func(export "${index}")${renderKernel(task, relaxed)})`),
  ];
  return assemble(`(module ${text.join("\n")})`) as Uint8Array;
}
