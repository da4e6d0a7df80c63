import { range } from "../../../graph/layout.js";
import { Shader, indexOf } from "./shader.js";
import type { Access, Code, Kernel } from "./shader.js";

/** Each thread keeps this many rows by this many columns of the result in registers. */
const PER_THREAD = 4;
const MAX_THREADS_PER_SIDE = 16;
/** Terms of each sum that a workgroup holds in its shared memory at a time. */
const TILE_DEPTH = 16;

/** One operand, seen along the side of the result that it spans. */
interface Side {
  readonly name: "a" | "b";
  readonly length: number;
  readonly threads: number;
  /** Of a tile, along this side. */
  readonly size: number;
  readonly tiles: number;
}

function sideOf(name: Side["name"], length: number): Side {
  const threads = Math.min(MAX_THREADS_PER_SIDE, Math.ceil(length / PER_THREAD));
  const size = threads * PER_THREAD;
  return { name, length, threads, size, tiles: Math.ceil(length / size) };
}

/** How many workgroups a result of this shape takes. */
export function countTiles([batch, rows, columns]: readonly number[]): number {
  return batch * sideOf("a", rows).tiles * sideOf("b", columns).tiles;
}

/** A tiled product. With several `parts`, each sums a stretch of the depth into a result of its own. */
export function matmulKernel(accesses: readonly Access[], parts: number): Kernel {
  const shader = new Shader(accesses, 2);
  const [a, b, c] = accesses;
  const [batch, , depth] = a.shape;
  const [rows, columns] = [sideOf("a", c.shape[1]), sideOf("b", c.shape[2])];
  const threads = rows.threads * columns.threads;
  const stretch = Math.ceil(depth / parts / TILE_DEPTH) * TILE_DEPTH;

  /** All threads copy a tile to shared memory, in the order in which it lies. */
  const fetch = ({ name, length, size }: Side, access: number, strides: number[]): Code => {
    const [position, k] =
      Math.abs(strides[1]) < Math.abs(strides[2])
        ? [`% ${size}`, `/ ${size}`]
        : [`/ ${TILE_DEPTH}`, `% ${TILE_DEPTH}`];
    const value = shader.load(access, indexOf(strides, ["matrix", "along", "(start + k)"]));
    return `for (var e = thread; e < ${size * TILE_DEPTH}; e += ${threads}) {
      let position = e ${position};
      let k = e ${k};
      let along = ${name}_first + position;
      var value = 0.0;
      if ((along < ${length}) & (start + k < ${depth})) { value = ${value}; }
      ${name}_tile[k * ${pitch(size)} + position] = value;
    }`;
  };
  const lanes = range(PER_THREAD);
  const shared = ({ name, size, threads }: Side, lane: number): Code =>
    `${name}_tile[k * ${pitch(size)} + ${name}_thread + ${lane * threads}]`;
  const store = (row: number): Code => `{
    let row = a_first + a_thread + ${row * rows.threads};
    for (var lane = 0u; lane < ${PER_THREAD}; lane++) {
      let column = b_first + b_thread + lane * ${columns.threads};
      if ((row < ${rows.length}) & (column < ${columns.length})) {
        ${shader.store(2, `(layer * ${rows.length} + row) * ${columns.length} + column`, `sum${row}[lane]`)}
      }
    }
  }`;

  const body = `
    let a_thread = thread / ${columns.threads};
    let b_thread = thread % ${columns.threads};
    let a_first = group / ${columns.tiles} % ${rows.tiles} * ${rows.size};
    let b_first = group % ${columns.tiles} * ${columns.size};
    let layer = group / ${rows.tiles * columns.tiles};
    let matrix = layer % ${batch};
    let first = layer / ${batch} * ${stretch};
    ${lanes.map((row) => `var sum${row} = vec4f();`).join("\n")}
    for (var start = first; start < min(first + ${stretch}, ${depth}); start += ${TILE_DEPTH}) {
      ${fetch(rows, 0, [...a.strides])}
      ${fetch(columns, 1, [b.strides[0], b.strides[2], b.strides[1]])}
      workgroupBarrier();
      for (var k = 0u; k < ${Math.min(depth, TILE_DEPTH)}; k++) {
        let b = vec4f(${lanes.map((lane) => shared(columns, lane)).join(", ")});
        ${lanes.map((row) => `sum${row} += ${shared(rows, row)} * b;`).join("\n")}
      }
      workgroupBarrier();
    }
    ${lanes.map(store).join("\n")}`;
  const tiles = [rows, columns].map(
    ({ name, size }) => `var<workgroup> ${name}_tile: array<f32, ${pitch(size) * TILE_DEPTH}>;`,
  );
  return shader.forGroups(countTiles(c.shape) * parts, threads, body, tiles.join("\n"));
}

/** An odd distance between a tile's lines spreads a column over the banks of shared memory. */
function pitch(size: number): number {
  return size + 1;
}
