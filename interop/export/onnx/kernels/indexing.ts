import { sizeOf } from "../../../../core/arrays.js";
import type { tf } from "../../../../compiler/tf.js";
import { range } from "../../../../compiler/graph/layout.js";
import type { Size } from "../../../../compiler/portable/portable-graph.js";
import { positiveAxis } from "../../../../compiler/trace/kernels/lowering.js";
import { linear, nearest, type Sampler } from "../../../../compiler/trace/kernels/resizing.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { counting } from "./shapes.js";
import type { Call, Translation, Translations } from "./translation.js";

/** ONNX would count a negative index from the end and fail on a large one. Ours select nothing. */
function inRange(g: OnnxBuilder, indices: Name, length: Size): { isValid: Name; safe: Name } {
  const isValid = g.op("And", [
    g.op("GreaterOrEqual", [indices, 0]),
    g.op("Less", [indices, g.scalar(length)]),
  ]);
  return { isValid, safe: g.cast(g.op("Where", [isValid, indices, 0]), "int64") };
}

const between = (start: number, end: number): number[] => range(end).slice(start);

function gather(g: OnnxBuilder, call: Call<tf.GatherV2Attrs>): Name {
  const { inputs, attrs, shapes } = call;
  const rank = shapes.x.length;
  const axis = positiveAxis(attrs.axis, rank);
  const batch = positiveAxis(attrs.batchDims ?? 0, shapes.indices.length);
  const [length] = call.sizes((sample) => [sample.shapes.x[axis]]);
  const { isValid, safe } = inRange(g, inputs.indices, length);

  // The result's axes are the batch's, the outer ones, the picked ones and the inner ones.
  const picked = shapes.indices.length - batch;
  const [outer, inner] = [between(batch, axis), between(axis + picked, rank + picked - 1)];
  const gatherEach = (): Name => {
    const table = g.transpose(inputs.x, range(rank).toSpliced(axis, 1).toSpliced(batch, 0, axis));
    const rows = g.op("GatherND", [table, g.unsqueeze(safe, [-1])], { batch_dims: batch });
    const moved = outer.map((at) => at + picked);
    return g.transpose(rows, [
      ...range(batch),
      ...moved,
      ...between(batch, batch + picked),
      ...inner,
    ]);
  };
  const gathered = batch === 0 ? g.op("Gather", [inputs.x, safe], { axis }) : gatherEach();
  return g.op("Where", [g.unsqueeze(isValid, [...outer, ...inner]), gathered, 0]);
}

function segmentSum(g: OnnxBuilder, call: Call<tf.UnsortedSegmentSumAttrs>): Name {
  const [count, width, segments] = call.sizes(({ attrs, shapes: { x, segmentIds } }) => [
    sizeOf(segmentIds),
    sizeOf(x.slice(segmentIds.length)),
    attrs.numSegments,
  ]);
  const { isValid, safe } = inRange(g, g.reshape(call.inputs.segmentIds, [count, 1]), segments);
  const values = g.op("Where", [isValid, g.reshape(call.inputs.x, [count, width]), 0]);
  const operands = [g.expand(0, [segments, width]), g.expand(safe, [count, width]), values];
  return g.reshape(g.op("ScatterElements", operands, { reduction: "add" }), call.results[0]);
}

/** With the tracer's own taps: no mode of ONNX's Resize rounds as TF.js does in every case. */
function resize(sample: Sampler): Translation {
  return (g, { inputs, attrs, shapes }: Call<tf.ResizeBilinearAttrs>) =>
    [1, 2].reduce((x, axis) => {
      const length = attrs.size[axis - 1];
      const terms = sample(shapes.images[axis], length, attrs).map(({ indices, weights }) =>
        g.op("Mul", [
          g.op("Gather", [x, g.ints(indices)], { axis }),
          g.floats(weights, axis === 1 ? [length, 1, 1] : [length, 1]),
        ]),
      );
      return g.op("Sum", terms);
    }, inputs.images);
}

export const INDEXING: Translations = {
  OneHot(g, { inputs, attrs, results }: Call<tf.OneHotAttrs>) {
    const positions = counting(g, results[0].at(-1)!);
    const isOn = g.op("Equal", [g.unsqueeze(inputs.indices, [-1]), positions]);
    return g.op("Where", [isOn, attrs.onValue, attrs.offValue]);
  },
  TopK(g, { inputs, results }: Call) {
    const [values, indices] = g.ops("TopK", [inputs.x, g.ints(results[0].slice(-1))], {}, 2);
    return [values, g.cast(indices, "float32")];
  },
  GatherV2: gather,
  UnsortedSegmentSum: segmentSum,
  ResizeBilinear: resize(linear),
  ResizeNearestNeighbor: resize(nearest),
};
