import type { SlotDtype } from "../../../engine.js";
import { range, type Layout } from "../../../graph/index.js";
import { mathFor } from "./math.js";

/** WGSL text. */
export type Code = string;

/** How a kernel walks one array. Its start comes with each dispatch, so equal steps share a shader. */
export interface Access extends Layout {
  readonly dtype: SlotDtype;
  /** Which of the dispatch's storage buffers holds the array. */
  readonly binding: number;
}

export interface Kernel {
  readonly code: Code;
  /** Workgroups along x and y. */
  readonly grid: readonly [number, number];
}

/** The most workgroups along one dimension that every device takes. */
const MAX_GROUPS = 65_535;
const THREADS_PER_GROUP = 64;

/**
 * Wraps a kernel's body in its bindings. Each buffer is bound once, whole and as words, since
 * WebGPU forbids two writable views of one range.
 */
export class Shader {
  readonly #writesBytes: boolean;

  /** `accesses` lists the reads, and from `firstWrite` on the writes. */
  constructor(
    readonly accesses: readonly Access[],
    readonly firstWrite: number,
  ) {
    this.#writesBytes = accesses.slice(firstWrite).some(({ dtype }) => dtype === "uint8");
  }

  /** An element's bits, as a u32. `index` counts elements from the array's start. */
  loadBits(access: number, index: Code): Code {
    const { dtype, binding } = this.accesses[access];
    const at = address(access, index);
    if (dtype !== "uint8") return this.#word(binding, at);
    return `((${this.#word(binding, `${at} / 4`)} >> (${at} % 4 * 8)) & 255)`;
  }

  storeBits(access: number, index: Code, bits: Code): Code {
    const { dtype, binding } = this.accesses[access];
    const at = address(access, index);
    if (!this.#writesBytes) return `memory${binding}[${at}] = ${bits};`;
    if (dtype !== "uint8") return `atomicStore(&memory${binding}[${at}], ${bits});`;
    // Other threads write the word's other bytes.
    const change = `((${this.loadBits(access, index)} ^ ${bits}) & 255) << (${at} % 4 * 8)`;
    return `atomicXor(&memory${binding}[${at} / 4], ${change});`;
  }

  /** An element as an f32. */
  load(access: number, index: Code): Code {
    const bits = this.loadBits(access, index);
    return this.#isFloat(access) ? `bitcast<f32>(${bits})` : `f32(bitcast<i32>(${bits}))`;
  }

  store(access: number, index: Code, value: Code): Code {
    const converted = this.#isFloat(access) ? value : `to_integer(${value})`;
    return this.storeBits(access, index, `bitcast<u32>(${converted})`);
  }

  /** A kernel that runs `body` once for each `id` below `count`. */
  forEach(count: number, body: Code): Kernel {
    const guarded = `let id = group * ${THREADS_PER_GROUP} + thread;
      if (id >= ${count}) { return; }
      ${body}`;
    return this.forGroups(Math.ceil(count / THREADS_PER_GROUP), THREADS_PER_GROUP, guarded);
  }

  /** A kernel that runs `body` for each `thread` of each `group`. */
  forGroups(groups: number, threads: number, body: Code, shared: Code = ""): Kernel {
    const height = Math.ceil(groups / MAX_GROUPS);
    const width = Math.ceil(groups / height);
    const word = this.#writesBytes ? "atomic<u32>" : "u32";
    const buffers = range(new Set(this.accesses.map(({ binding }) => binding)).size).map(
      (i) => `@group(0) @binding(${i + 1}) var<storage, read_write> memory${i}: array<${word}>;`,
    );
    const code = `
      struct Uniforms { zero: vec4u, starts: array<vec4u, ${Math.ceil(this.accesses.length / 4)}> }
      @group(0) @binding(0) var<uniform> uniforms: Uniforms;
      ${buffers.join("\n")}
      ${shared}
      ${mathFor(body)}
      @compute @workgroup_size(${threads})
      fn main(@builtin(workgroup_id) cell: vec3u, @builtin(local_invocation_index) thread: u32) {
        let group = cell.y * ${width} + cell.x;
        if (group >= ${groups}) { return; }
        ${body}
      }`;
    return { code, grid: [width, height] };
  }

  #isFloat(access: number): boolean {
    return this.accesses[access].dtype === "float32";
  }

  #word(binding: number, at: Code): Code {
    return this.#writesBytes ? `atomicLoad(&memory${binding}[${at}])` : `memory${binding}[${at}]`;
  }
}

/** The words of a dispatch's uniform binding. */
export function uniformsFor(starts: readonly number[]): number[] {
  return [0, 0, 0, 0, ...starts];
}

function address(access: number, index: Code): Code {
  return `(uniforms.starts[${access >> 2}][${access & 3}] + (${index}))`;
}

/** Σ coordinate · stride. A negative stride wraps around, and comes right once the start is added. */
export function indexOf(strides: readonly number[], coordinates: readonly Code[]): Code {
  const terms = strides.map((stride, axis) =>
    stride === 0 ? "" : ` ${stride < 0 ? "-" : "+"} ${coordinates[axis]} * ${Math.abs(stride)}`,
  );
  return `0u${terms.join("")}`;
}
