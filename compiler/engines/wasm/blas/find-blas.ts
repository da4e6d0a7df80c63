import { EngineError, Random, messageOf } from "../../../../core/index.js";
import { join, process } from "../../../../host/node.js";
import { bindSgemm, openLibrary, type Library } from "./library.js";

/** A system BLAS that has passed its check. */
export interface Blas extends Omit<Library, "sgemm"> {
  readonly path: string;
}

export interface BlasSearch {
  readonly blas: Blas | undefined;
  /** Why each library that was tried is not used. */
  readonly problems: readonly string[];
}

const searches = new Map<string | undefined, BlasSearch>();

/** Looks for OpenBLAS or Accelerate, once. `STEADY_RL_BLAS` names the library, or is `none`. */
export function findBlas(): BlasSearch {
  const named = process.env.STEADY_RL_BLAS || undefined;
  if (!searches.has(named))
    searches.set(named, search(named === "none" ? [] : named ? [named] : usualPaths()));
  const result = searches.get(named)!;
  if (named && !result.blas && named !== "none") {
    throw new EngineError(
      `STEADY_RL_BLAS is set, but ${result.problems[0]} ` +
        `Set it to the path of an OpenBLAS library, or to "none".`,
    );
  }
  return result;
}

function usualPaths(): string[] {
  if (process.platform === "darwin")
    return ["/System/Library/Frameworks/Accelerate.framework/Accelerate"];
  if (process.platform === "win32") return ["libopenblas.dll", "openblas.dll"];
  const name = "libopenblas.so.0";
  const conda = process.env.CONDA_PREFIX;
  return conda ? [join(conda, "lib", name), name] : [name];
}

function search(paths: string[]): BlasSearch {
  const problems: string[] = [];
  for (const path of paths) {
    try {
      const { description, isThreadSafe } = openLibrary(path);
      if (multipliesRightly(path)) return { blas: { path, description, isThreadSafe }, problems };
      problems.push(`${path} gives wrong products on this processor.`);
    } catch (error) {
      problems.push(`${path} cannot be loaded: ${messageOf(error).split("\n")[0]}.`);
    }
  }
  return { blas: undefined, problems };
}

/** Old builds are wrong on some processors. Small integers make every order of summing exact. */
function multipliesRightly(path: string): boolean {
  // Odd, to reach the edge kernels, and above the size that OpenBLAS treats as small.
  const size = 117;
  const area = size * size;
  const memory = new WebAssembly.Memory({ initial: 3, maximum: 3, shared: true });
  const sgemm = bindSgemm(path, memory);
  const data = new Float32Array(memory.buffer);
  const random = new Random(0);
  // A prime period, so that no two rows or columns are alike.
  const period = 1009;
  for (let i = 0; i < period; i++) data[i] = random.integer(7) - 3;
  for (let start = period; start < 2 * area; start += period) data.copyWithin(start, 0, period);

  /** Multiplies the matrix at `start` by a vector. */
  const times = (start: number, transposed: number, vector: number[]): number[] =>
    vector.map((_, row) => {
      const step = transposed ? size : 1;
      let sum = 0;
      let at = start + (transposed ? row : row * size);
      for (let i = 0; i < size; i++, at += step) sum += vector[i] * data[at];
      return sum;
    });
  // Freivalds' check: C·x = A·(B·x), at a fraction of the cost of a second product.
  const x = Array.from({ length: size }, () => 1 + random.integer(1000));
  return [
    [0, 0],
    [0, 1],
    [1, 0],
  ].every(([flipA, flipB]) => {
    sgemm(flipA, flipB, size, size, size, 0, size, 4 * area, size, 8 * area, size);
    return times(2 * area, 0, x).join() === times(0, flipA, times(area, flipB, x)).join();
  });
}
