import { sizeOf } from "../../../../core/arrays.js";
import { mergeAxes, range, rowMajor, type Layout, type LoopBody } from "../../../graph/index.js";
import { REDUCE_START } from "../../../graph/scalar-ops.js";
import { OPERATIONS, constant } from "./math.js";
import { Shader, indexOf, type Access, type Code, type Kernel } from "./shader.js";

/** A fused loop. `accesses` lists the reads and then the writes. */
export function loopKernel(body: LoopBody, accesses: readonly Access[], parts: number): Kernel {
  const firstWrite = accesses.length - body.results.length;
  if (!body.reduce && overlappingAxes(accesses[firstWrite]).length > 0) {
    return overlapKernel(new Shader(accesses, firstWrite), body);
  }
  const shader = new Shader(mergeAxes(accesses), firstWrite);
  if (body.reduce) return reduceKernel(shader, body, parts);
  const { shape } = shader.accesses[0];
  const code = unravel("id", shape, range(shape.length)) + element(shader, body);
  return shader.forEach(sizeOf(shape), code);
}

/**
 * A thread for each part of each result, which combines its terms in a fixed order. Part `p` takes
 * terms p, p + parts, …, so that neighbouring threads read neighbouring elements.
 */
function reduceKernel(shader: Shader, body: LoopBody, parts: number): Kernel {
  const { shape, strides } = shader.accesses[shader.firstWrite];
  const kept = range(shape.length).filter((axis) => strides[axis] !== 0);
  const reduced = range(shape.length).filter((axis) => strides[axis] === 0);
  const results = countAlong(shape, kept);
  const [result, part] =
    strides.at(-1) === 0 ? [`/ ${parts}`, `% ${parts}`] : [`% ${results}`, `/ ${results}`];
  return shader.forEach(
    results * parts,
    `let result = id ${result};
    let part = id ${part};
    ${unravel("result", shape, kept)}
    var total = ${constant(REDUCE_START[body.reduce!])};
    for (var term = part; term < ${countAlong(shape, reduced)}; term += ${parts}) {
      ${unravel("term", shape, reduced)}
      ${element(shader, body)}
      total = ${OPERATIONS[body.reduce!]("total", `t${body.results[0]}`)};
    }
    ${shader.store(shader.firstWrite, `part * ${results} + result`, "total")}`,
  );
}

/**
 * A loop that comes back to elements of its target, as in adding up overlapping windows. Each
 * target element has one thread, which finds the passes of the loop that land on it.
 */
function overlapKernel(shader: Shader, body: LoopBody): Kernel {
  const target = shader.accesses[shader.firstWrite];
  const { shape, strides } = target;
  const tried = overlappingAxes(target);
  const solved = longAxes(target)
    .filter((axis) => !tried.includes(axis))
    .sort((a, b) => strides[b] - strides[a]);
  const solve = solved.map(
    (axis) => `let i${axis} = rest / ${strides[axis]}; rest %= ${strides[axis]};`,
  );
  const fits = solved.map((axis) => ` & (i${axis} < ${shape[axis]})`);
  return shader.forEach(
    extent(target, range(shape.length)),
    `for (var attempt = 0u; attempt < ${countAlong(shape, tried)}; attempt++) {
      ${unravel("attempt", shape, tried)}
      let shift = ${tried.map((axis) => `i${axis} * ${strides[axis]}`).join(" + ")};
      var rest = id - shift;
      ${solve.join("\n")}
      if ((shift <= id) & (rest == 0)${fits.join("")}) { ${element(shader, body)} }
    }`,
  );
}

/** Short axes without which a layout meets no element twice. */
function overlappingAxes(layout: Layout): number[] {
  const { shape, strides } = layout;
  const isNested = (axes: number[]): boolean =>
    axes
      .sort((a, b) => strides[a] - strides[b])
      .every((axis, i) => strides[axis] >= extent(layout, axes.slice(0, i)));
  const nested: number[] = [];
  const overlapping: number[] = [];
  for (const axis of longAxes(layout).sort((a, b) => shape[b] - shape[a])) {
    (isNested([...nested, axis]) ? nested : overlapping).push(axis);
  }
  return overlapping;
}

/** One pass of the loop, at the coordinates i0, i1, … It reads everything before it writes. */
function element(shader: Shader, { terms, results, reduce }: LoopBody): Code {
  const index = (access: number): Code => {
    const { shape, strides } = shader.accesses[access];
    return indexOf(
      strides,
      shape.map((length, axis) => (length > 1 ? `i${axis}` : "0")),
    );
  };
  const values = terms.map((term) => {
    if ("constant" in term) return constant(term.constant);
    if ("read" in term) return shader.load(term.read, index(term.read));
    return OPERATIONS[term.op](...term.operands.map((operand) => `t${operand}`));
  });
  const stores = results.map((term, i) =>
    shader.store(shader.firstWrite + i, index(shader.firstWrite + i), `t${term}`),
  );
  const lines = values.map((value, i) => `let t${i} = ${value};`);
  return [...lines, ...stores.slice(reduce ? 1 : 0)].join("\n");
}

/** Declares the coordinates along `axes` of the element that `flat` counts to. */
function unravel(flat: Code, shape: readonly number[], axes: readonly number[]): Code {
  const { strides } = rowMajor(axes.map((axis) => shape[axis]));
  const lines = axes.map(
    (axis, i) => `let i${axis} = ${flat} / ${strides[i]}${i > 0 ? ` % ${shape[axis]}` : ""};\n`,
  );
  return lines.join("");
}

function countAlong(shape: readonly number[], axes: readonly number[]): number {
  return sizeOf(axes.map((axis) => shape[axis]));
}

function longAxes({ shape }: Layout): number[] {
  return range(shape.length).filter((axis) => shape[axis] > 1);
}

/** The span, in elements, that `axes` cover. */
function extent({ shape, strides }: Layout, axes: readonly number[]): number {
  return axes.reduce((span, axis) => span + (shape[axis] - 1) * strides[axis], 1);
}
