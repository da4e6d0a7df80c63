import type { NoiseRecipe } from "../../../core/acting/noise.js";
import { isFloat, type LeafSpace, type Space } from "../../../core/index.js";
import { ROWS, leafPort } from "./observations.js";
import { BATCH, type Name, type OnnxBuilder } from "./onnx-builder.js";
import type { ElementType } from "./protobuf.js";

/** The largest float64 that an int64 holds. */
const MAX_INT64 = 2 ** 63 - 1024;

/** Adds an output for each leaf of the action space, from a policy's `[batch, action size]`. */
export function addActions(g: OnnxBuilder, actions: Name, actionSpace: Space): void {
  let end = 0;
  for (const { path, space } of actionSpace.leaves) {
    const port = leafPort("action", path, space, `As the env takes it: ${space.toString()}.`);
    const own = g.slice(actions, 1, end, (end += space.size));
    const member = g.reshape(toMember(g, own, space), [ROWS, ...space.shape]);
    g.output({ ...port, type: actionType(space) }, member);
  }
}

function actionType(space: LeafSpace): ElementType {
  return space.type !== "Box" || (space.isWhole && isFloat(space.dtype)) ? "int64" : space.dtype;
}

/** What `writeEnvActions` does. */
function toMember(g: OnnxBuilder, x: Name, space: LeafSpace): Name {
  if (space.type !== "Box") {
    const start = space.type === "Discrete" ? space.start : 0;
    return start === 0 ? g.cast(x, "int64") : g.op("Add", [g.cast(x, "int64"), g.ints([start])]);
  }
  // Rounded to float32, a bound could lie outside the space.
  const isWide = (bound: number): boolean => Math.fround(bound) !== bound;
  const needsDoubles =
    space.dtype === "float64" || space.low.some(isWide) || space.high.some(isWide);
  const values = space.isWhole ? rounded(g, x) : x;
  const [low, high] = [space.low, space.high].map((bounds) => {
    if (!needsDoubles) return g.floats(bounds);
    const held = Float64Array.from(bounds, (b) => (space.isWhole ? Math.min(b, MAX_INT64) : b));
    return g.constant("float64", held, [space.size]);
  });
  const clipped = g.op("Min", [
    g.op("Max", [needsDoubles ? g.cast(values, "float64") : values, low]),
    high,
  ]);
  return space.isWhole ? g.cast(clipped, actionType(space)) : clipped;
}

/** As `Math.round`. ONNX's Round takes halves to even, and adding a half to a float32 is not exact. */
function rounded(g: OnnxBuilder, x: Name): Name {
  const floor = g.op("Floor", [x]);
  const goesUp = g.op("GreaterOrEqual", [g.op("Sub", [x, floor]), 0.5]);
  return g.op("Add", [floor, g.cast(goesUp, "float32")]);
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
