import { bindSgemm } from "../wasm/blas/library.js";
import { functionAt } from "../native/system.js";

/** A list of steps that one thread runs in one call. */
export type Task = () => void;

interface WasmCode {
  /** Its exports are its tasks, numbered from 0. */
  readonly module: WebAssembly.Module;
  /** The BLAS library that the module calls, if it calls one. */
  readonly blasPath: string | undefined;
}

interface NativeCode {
  /** The address of a function that runs a task, and the argument for each. */
  readonly entry: bigint;
  readonly tasks: readonly number[];
}

export type Code = WasmCode | NativeCode;

/** All that a thread needs to run a program's tasks. It can be posted to another thread. */
export type CompiledProgram = Code & { readonly memory: WebAssembly.Memory };

export function instantiate(program: CompiledProgram): Task[] {
  if ("entry" in program) {
    const run = functionAt(program.entry);
    return program.tasks.map((task) => () => void run(task));
  }
  const { module, memory, blasPath } = program;
  const imports = {
    engine: { memory, sgemm: blasPath === undefined ? () => {} : bindSgemm(blasPath, memory) },
    math: Math as unknown as WebAssembly.ModuleImports,
  };
  return Object.values(new WebAssembly.Instance(module, imports).exports) as Task[];
}
