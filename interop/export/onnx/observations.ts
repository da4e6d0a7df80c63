import type { LeafSpace, Shape } from "../../../core/index.js";
import type { StackLayout } from "../../../core/transforms/frame-stack.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import { BATCH, type Name, type OnnxBuilder } from "./onnx-builder.js";
import type { ElementType, Port } from "./protobuf.js";

/** One row for each row of the batch. */
export const ROWS = { perRow: 1, plus: 0 };

/** The port for one leaf of a space. A Box keeps its dtype, and choices are int64. */
export function leafPort(stem: string, path: string, space: LeafSpace, doc: string): Port {
  const type = space.type === "Box" ? space.dtype : "int64";
  return { name: path ? `${stem}.${path}` : stem, type, shape: [BATCH, ...space.shape], doc };
}

/**
 * Adds an input for each leaf of the bare env's observation, and stacks and normalises it as
 * `preprocessing` does. Returns the network's inputs: float32, `[batch, leaf size]`.
 */
export function addObservations(g: OnnxBuilder, preprocessing: Preprocessing): Name[] {
  const { rawSpace, outputSpace, stack, normalizer, normalizesFrames } = preprocessing;
  const ports = rawSpace.leaves.map(({ path, space }) =>
    leafPort("observation", path, space, `As the env gives it: ${space.toString()}.`),
  );
  ports.forEach((port) => g.input(port));

  return rawSpace.leaves.map(({ path, space }, leaf) => {
    const seen = outputSpace.leaves[leaf].space;
    let { name: x, type } = ports[leaf];
    const normalize = (shape: Shape): void => {
      if (!normalizer?.leafRms[leaf]) return;
      [x, type] = [normalized(g, x, type, shape, normalizer, leaf), "float32"];
    };
    if (normalizesFrames) normalize(space.shape);
    const layout = stack?.layouts[leaf];
    if (layout && layout.slots > 1) x = stacked(g, x, type, path, seen, layout);
    else if (layout) x = g.reshape(x, [ROWS, ...seen.shape]);
    if (!normalizesFrames) normalize(seen.shape);
    return g.reshape(type === "float32" ? x : g.cast(x, "float32"), [ROWS, seen.size]);
  });
}

/** Drops the oldest of the caller's `frames`, adds the new one, and gives that back as `nextFrames`. */
function stacked(
  g: OnnxBuilder,
  frame: Name,
  type: ElementType,
  path: string,
  space: LeafSpace,
  { size, slots, run }: StackLayout,
): Name {
  const port = (stem: string, doc: string): Port => ({ ...leafPort(stem, path, space, doc), type });
  const frames = g.input(port("frames", "Zeros at an episode's start, then the last nextFrames."));
  const kept = g.slice(g.reshape(frames, [ROWS, size / run, slots * run]), 2, run, slots * run);
  const joined = g.op("Concat", [kept, g.reshape(frame, [ROWS, size / run, run])], { axis: 2 });
  const next = g.reshape(joined, [ROWS, ...space.shape]);
  g.output(port("nextFrames", "The next step's frames."), next);
  return next;
}

/** The mean is taken off with more than float32's digits: a price may be large and vary little. */
function normalized(
  g: OnnxBuilder,
  raw: Name,
  type: ElementType,
  shape: Shape,
  normalizer: Normalizer,
  leaf: number,
): Name {
  const rms = normalizer.leafRms[leaf]!;
  const { mean } = rms;
  let centered: Name;
  if (["float64", "int32", "uint32"].includes(type)) {
    const center = g.constant("float64", mean, shape);
    centered = g.cast(g.op("Sub", [g.cast(raw, "float64"), center]), "float32");
  } else {
    // Not every runtime has float64, and where the value fits float32 two steps will do.
    const parts = [mean, mean.map((value) => value - Math.fround(value))];
    centered = parts.reduce(
      (x, part) => g.op("Sub", [x, g.floats(part, shape)]),
      g.cast(raw, "float32"),
    );
  }
  const scale = mean.map((_, i) => normalizer.scaleOf(rms, i));
  const scaled = g.op("Mul", [centered, g.floats(scale, shape)]);
  const clip = normalizer.clipOf(rms);
  return clip === Infinity ? scaled : g.op("Clip", [scaled, -clip, clip]);
}
