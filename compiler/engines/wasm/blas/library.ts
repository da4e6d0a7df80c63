import { loadSafely } from "../../../../host/workers/loading-gate.js";
import { process } from "../../../../host/node.js";
import { addressOfMemory, koffi } from "../../native/ffi.js";

/** `C = A · B` on row-major matrices, at byte addresses in an engine's memory. */
export type Sgemm = (
  transposeA: number,
  transposeB: number,
  rows: number,
  columns: number,
  depth: number,
  a: number,
  aStride: number,
  b: number,
  bStride: number,
  c: number,
  cStride: number,
) => void;

export interface Library {
  /** The library's own account of its version and kernels. */
  readonly description: string;
  /** Whether several threads may call it at once. */
  readonly isThreadSafe: boolean;
  readonly sgemm: (...values: number[]) => void;
}

const ROW_MAJOR = 101;
const NO_TRANSPOSE = 111;
const SGEMM =
  "void cblas_sgemm(int, int, int, int, int, int, float, uintptr_t, int, uintptr_t, int, float, uintptr_t, int)";

const libraries = new Map<string, Library>();

/** Opens OpenBLAS or Accelerate on one thread: their own threads would change the results. */
export function openLibrary(path: string): Library {
  if (!libraries.has(path)) {
    // Both read these once, as they load, and OpenBLAS would start a thread per core there and then.
    const limits = { OPENBLAS_NUM_THREADS: "1", VECLIB_MAXIMUM_THREADS: "1" };
    libraries.set(
      path,
      loadSafely(() => withEnvironment(limits, () => load(path))),
    );
  }
  return libraries.get(path)!;
}

function load(path: string): Library {
  const library = koffi().load(path);
  const sgemm = library.func(SGEMM);
  if (path.includes("Accelerate")) return { description: "Accelerate", isThreadSafe: true, sgemm };

  library.func("void openblas_set_num_threads(int)")(1);
  const description = library.func("const char* openblas_get_config()")() as string;
  const hasThreads = library.func("int openblas_get_parallel()")() !== 0;
  return { description, isThreadSafe: hasThreads || description.includes("USE_LOCKING"), sgemm };
}

function withEnvironment<Result>(values: Record<string, string>, body: () => Result): Result {
  const before = Object.keys(values).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, values);
  try {
    return body();
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}

/** Shared memory never moves, so its address is taken once. */
export function bindSgemm(path: string, memory: WebAssembly.Memory): Sgemm {
  const { sgemm } = openLibrary(path);
  const base = Number(addressOfMemory(memory));
  // WebAssembly passes addresses past 2 GiB as negative numbers.
  const at = (address: number): number => base + (address >>> 0);
  return (transposeA, transposeB, rows, columns, depth, a, aStride, b, bStride, c, cStride) => {
    const [aOrder, bOrder] = [NO_TRANSPOSE + transposeA, NO_TRANSPOSE + transposeB];
    sgemm(
      ROW_MAJOR,
      aOrder,
      bOrder,
      rows,
      columns,
      depth,
      1,
      at(a),
      aStride,
      at(b),
      bStride,
      0,
      at(c),
      cStride,
    );
  };
}
