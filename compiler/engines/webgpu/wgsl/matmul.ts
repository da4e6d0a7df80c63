import { range } from "../../../graph/layout.js";
import { Shader, indexOf, type Access, type Code, type Kernel } from "./shader.js";

/** Each thread keeps four rows by four columns of the result in registers. */
const LANES = range(4);
const MAX_THREADS_PER_SIDE = 16;
/** Terms of each sum that a workgroup holds in its shared memory at a time. */
const TILE_DEPTH = 16;
/** A smaller product reuses too little to pay for shared memory and its barriers. */
const MIN_TO_SHARE = { length: 32, depth: 128 };

/** One operand, seen along the side of the result that it spans. */
interface Side {
  readonly name: "a" | "b";
  readonly length: number;
  readonly threads: number;
  /** Of a tile, along this side. */
  readonly size: number;
  readonly tiles: number;
}

interface Operand extends Side {
  /** Whether neighbours along the side lie closer than neighbours in depth. */
  readonly runsAlong: boolean;
  at(along: Code, k: Code): Code;
}

function sideOf(name: Side["name"], length: number): Side {
  const threads = Math.min(MAX_THREADS_PER_SIDE, Math.ceil(length / LANES.length));
  const size = threads * LANES.length;
  return { name, length, threads, size, tiles: Math.ceil(length / size) };
}

/** How many workgroups a result of this shape takes. */
export function countTiles([batch, rows, columns]: readonly number[]): number {
  return batch * sideOf("a", rows).tiles * sideOf("b", columns).tiles;
}

/** A tiled product. With several `parts`, each sums a stretch of the depth into a result of its own. */
export function matmulKernel(accesses: readonly Access[], parts: number): Kernel {
  const shader = new Shader(accesses, 2);
  const operand = (name: Side["name"], access: number, axes: number[]): Operand => {
    const strides = axes.map((axis) => accesses[access].strides[axis]);
    return {
      ...sideOf(name, accesses[access].shape[axes[1]]),
      runsAlong: Math.abs(strides[1]) < Math.abs(strides[2]),
      at: (along, k) => shader.load(access, indexOf(strides, ["matrix", along, k])),
    };
  };
  const [a, b] = [operand("a", 0, [0, 1, 2]), operand("b", 1, [0, 2, 1])];
  const [batch, , depth] = accesses[0].shape;
  const stretch = Math.ceil(depth / parts / TILE_DEPTH) * TILE_DEPTH;
  const shares = Math.min(a.length, b.length) >= MIN_TO_SHARE.length && depth >= MIN_TO_SHARE.depth;

  const body = `
    let a_thread = thread / ${b.threads};
    let b_thread = thread % ${b.threads};
    let a_first = group / ${b.tiles} % ${a.tiles} * ${a.size};
    let b_first = group % ${b.tiles} * ${b.size};
    let layer = group / ${a.tiles * b.tiles};
    let matrix = layer % ${batch};
    let first = layer / ${batch} * ${stretch};
    let end = min(first + ${stretch}, ${depth});
    var sums = mat4x4f();
    ${shares ? sumThroughTiles(a, b) : sumDirectly(a, b)}
    // A copy, since indexing by a variable would keep the sums out of registers.
    var results = sums;
    for (var i = 0u; i < 16; i++) {
      let row = a_first + a_thread + i / 4 * ${a.threads};
      let column = b_first + b_thread + i % 4 * ${b.threads};
      if ((row < ${a.length}) & (column < ${b.length})) {
        ${shader.store(2, `(layer * ${a.length} + row) * ${b.length} + column`, "results[i / 4][i % 4]")}
      }
    }`;
  const tiles = (shares ? [a, b] : []).map(
    (side) => `var<workgroup> ${side.name}_tile: array<f32, ${pitch(side) * TILE_DEPTH}>;`,
  );
  const groups = countTiles(accesses[2].shape) * parts;
  return shader.forGroups(groups, a.threads * b.threads, body, tiles.join("\n"));
}

/** Adds term `k` to each of a thread's sums. `read` takes a position within the tile. */
function addTerm(a: Operand, b: Operand, read: (side: Operand, position: Code) => Code): Code {
  const lanes = (side: Operand): Code[] =>
    LANES.map((lane) => read(side, `${side.name}_thread + ${lane * side.threads}`));
  const rows = lanes(a).map((value, row) => `sums[${row}] += ${value} * b;`);
  return `let b = vec4f(${lanes(b).join(", ")});\n${rows.join("\n")}`;
}

/** Lanes past an edge repeat the last element, and are not stored. */
function sumDirectly(a: Operand, b: Operand): Code {
  const read = (side: Operand, position: Code): Code =>
    side.at(`min(${side.name}_first + ${position}, ${side.length - 1})`, "k");
  return `for (var k = first; k < end; k++) { ${addTerm(a, b, read)} }`;
}

function sumThroughTiles(a: Operand, b: Operand): Code {
  const cell = (side: Side, position: Code): Code =>
    `${side.name}_tile[k * ${pitch(side)} + ${position}]`;
  /** All threads copy a tile to shared memory, in the order in which it lies. */
  const fetch = (side: Operand): Code => `
    for (var e = thread; e < ${side.size * TILE_DEPTH}; e += ${a.threads * b.threads}) {
      let position = e ${side.runsAlong ? `% ${side.size}` : `/ ${TILE_DEPTH}`};
      let k = e ${side.runsAlong ? `/ ${side.size}` : `% ${TILE_DEPTH}`};
      let along = ${side.name}_first + position;
      var value = 0.0;
      if ((along < ${side.length}) & (start + k < end)) { value = ${side.at("along", "(start + k)")}; }
      ${cell(side, "position")} = value;
    }`;
  return `for (var start = first; start < end; start += ${TILE_DEPTH}) {
    ${fetch(a)}
    ${fetch(b)}
    workgroupBarrier();
    for (var k = 0u; k < ${TILE_DEPTH}; k++) { ${addTerm(a, b, cell)} }
    workgroupBarrier();
  }`;
}

/** An odd distance between a tile's lines spreads a column over the banks of shared memory. */
function pitch({ size }: Side): number {
  return size + 1;
}
