import type { NoiseRecipe } from "../../../core/acting/noise.js";
import type { LeafSpace, Space } from "../../../core/spaces/index.js";
import { ROWS, leafPort } from "./observations.js";
import { BATCH } from "./onnx-builder.js";
import type { Name, OnnxBuilder } from "./onnx-builder.js";

/** Adds an output for each leaf of the action space, from a policy's `[batch, action size]`. */
export function addActions(g: OnnxBuilder, actions: Name, actionSpace: Space): void {
  let end = 0;
  for (const { path, space } of actionSpace.leaves) {
    const port = leafPort("action", path, space, `As the env takes it: ${space.toString()}.`);
    const own = g.slice(actions, 1, end, (end += space.size));
    g.output(port, g.reshape(toMember(g, own, space), [ROWS, ...space.shape]));
  }
}

/** What `writeEnvActions` does. */
function toMember(g: OnnxBuilder, x: Name, space: LeafSpace): Name {
  if (space.type !== "Box") {
    const start = space.type === "Discrete" ? space.start : 0;
    return start === 0 ? g.cast(x, "int64") : g.op("Add", [g.cast(x, "int64"), g.ints([start])]);
  }
  const clip = (values: Name, bound: (values: ArrayLike<number>) => Name): Name =>
    g.op("Min", [g.op("Max", [values, bound(space.low)]), bound(space.high)]);
  // Rounded to float32, a bound could lie outside the space.
  if (space.dtype === "float64") {
    return clip(g.cast(x, "float64"), (bound) =>
      g.constant("float64", Float64Array.from(bound), [space.size]),
    );
  }
  const clipped = clip(x, (bound) => g.floats(bound));
  if (space.dtype === "float32") return clipped;
  return g.cast(g.op("Floor", [g.op("Add", [clipped, 0.5])]), space.dtype);
}

/** The runtime draws the noise, unless it must be held from step to step. */
export function addNoise(g: OnnxBuilder, { size, normal, isHeld, rate }: NoiseRecipe): Name {
  if (isHeld) {
    const doc = "Standard normal values. Keep a row's the same for the whole episode.";
    return g.input({ name: "noise", type: "float32", shape: [BATCH, size], doc });
  }
  // A draw takes only its shape from its input. Each has its own, so that none is merged with another.
  let draws = 0;
  const draw = (op: string, width: number): Name => g.op(op, [g.expand(draws++, [ROWS, width])]);

  let noise = g.op("Clip", [draw("RandomUniformLike", size), 2 ** -24, 1 - 2 ** -24]);
  if (normal.length > 0) {
    const flags = new Float32Array(size);
    for (const { start, length } of normal) flags.fill(1, start, start + length);
    const normals = draw("RandomNormalLike", size);
    noise = flags.includes(0)
      ? g.op("Where", [g.cast(g.floats(flags), "bool"), normals, noise])
      : normals;
  }
  if (rate === undefined) return noise;
  return g.op("Where", [g.op("Less", [draw("RandomUniformLike", 1), rate]), noise, 0]);
}
