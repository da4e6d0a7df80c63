import { bindSgemm } from "./blas/library.js";

/** A list of steps that one thread runs in one call. */
export type Task = () => void;

/** All that a thread needs to run a program's tasks. It can be posted to another thread. */
export interface CompiledProgram {
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  /** The BLAS library that the module calls, if it calls one. */
  readonly blasPath: string | undefined;
}

/** The module's exports are its tasks, numbered from 0. */
export function instantiate({ module, memory, blasPath }: CompiledProgram): Task[] {
  const imports = {
    engine: { memory, sgemm: blasPath === undefined ? () => {} : bindSgemm(blasPath, memory) },
    math: Math as unknown as WebAssembly.ModuleImports,
  };
  return Object.values(new WebAssembly.Instance(module, imports).exports) as Task[];
}
