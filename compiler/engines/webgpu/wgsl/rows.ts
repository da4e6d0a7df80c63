import { Shader, indexOf, type Access, type Code, type Kernel } from "./shader.js";

/** Every thread of a scatter reads all the indices, so more threads would add more work than speed. */
const SCATTER_THREADS = 4096;

/** A thread for each element, whose bits move as they are. */
export function gatherKernel(accesses: readonly Access[]): Kernel {
  const shader = new Shader(accesses, 2);
  const [rows, width] = accesses[0].shape;
  return shader.forEach(
    accesses[1].shape[0] * width,
    `let row = ${rowAt(shader, `(id / ${width})`)};
    var bits = 0u;
    if (row < ${rows}) { bits = ${shader.loadBits(0, `row * ${width} + id % ${width}`)}; }
    ${shader.storeBits(2, "id", "bits")}`,
  );
}

/** A thread owns one column of some rows, and adds to them in the order of the indices. */
export function scatterKernel(accesses: readonly Access[]): Kernel {
  const shader = new Shader(accesses, 2);
  const [values, indices, out] = accesses;
  const [rows, width] = out.shape;
  const owners = Math.min(rows, Math.ceil(SCATTER_THREADS / width));
  const target = `row * ${width} + column`;
  const value = shader.load(0, indexOf(values.strides, ["i", "column"]));
  return shader.forEach(
    owners * width,
    `let column = id % ${width};
    for (var i = 0u; i < ${indices.shape[0]}; i++) {
      let row = ${rowAt(shader, "i")};
      if ((row < ${rows}) & (row % ${owners} == id / ${width})) {
        ${shader.store(2, target, `${shader.load(2, target)} + ${value}`)}
      }
    }`,
  );
}

/** As a u32, so that one comparison also refuses a negative index. */
function rowAt(shader: Shader, position: Code): Code {
  const { dtype, strides } = shader.accesses[1];
  const index = indexOf(strides, [position]);
  if (dtype !== "float32") return shader.loadBits(1, index);
  return `bitcast<u32>(to_integer(${shader.load(1, index)}))`;
}
