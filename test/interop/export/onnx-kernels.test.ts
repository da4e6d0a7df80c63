// Every kernel that can be traced, in onnxruntime against eager TF.js, for batches of several sizes.
import { beforeAll, expect, test } from "vitest";
import { withMendedTf } from "../../../compiler/mending/mend.js";
import { captureGraph } from "../../../compiler/portable/capture.js";
import { KERNELS } from "../../../compiler/trace/kernels/index.js";
import { OnnxBuilder } from "../../../interop/export/onnx/onnx-builder.js";
import { encodeModel } from "../../../interop/export/onnx/protobuf.js";
import { translateGraph } from "../../../interop/export/onnx/translate-graph.js";
import { tf } from "../../../compiler/tf.js";
import { noise } from "../../support/engines.js";
import { runOnnx } from "./run-onnx.js";

const ROW = [5, 6, 2];
const BATCHES = [1, 2, 9];

const fixed = (...shape) => tf.tensor(noise(shape).data, shape);
const each = (names, apply) => (x) => names.split(" ").map((name) => apply(tf[name], x));
const rowsOf = (x) => x.shape[0];
const ints = (x) => x.mul(3).toInt();
/** The gradient of the sum of squares, which differs from element to element. */
const gradients = (forward, ...inputs) =>
  tf.grads((...given) =>
    forward(...given)
      .square()
      .sum(),
  )(inputs);

const WINDOWS = [
  [1, "same"],
  [2, "same"],
  [2, "valid"],
  [[1, 3], "valid"],
  [2, 1],
];
const windowed = (compute) => (x) => WINDOWS.flatMap(([strides, pad]) => compute(x, strides, pad));

/** Functions of a `[batch, 5, 6, 2]` tensor. */
const CASES = {
  unary: each(
    "abs neg ceil floor round sign square exp expm1 erf sin cos atan sinh cosh asinh tanh " +
      "sigmoid softplus relu relu6 elu selu leakyRelu step zerosLike onesLike softmax logSoftmax",
    (f, x) => f(x.mul(3)),
  ),
  "unary from 0 to 1": each("sqrt rsqrt reciprocal log log1p tan asin acos atanh", (f, x) =>
    f(x.sigmoid()),
  ),
  "special values": each("isNaN isInf isFinite", (f, x) => f(x.round().log())),
  binary: each("add sub mul div mod maximum minimum squaredDifference prelu", (f, x) =>
    f(x, fixed(6, 1)),
  ),
  comparisons: each("equal notEqual less lessEqual greater greaterEqual atan2", (f, x) =>
    f(x.round().add(0.5).floor(), x.reverse(1).round().add(0.5).floor()),
  ),
  logic(x) {
    const [a, b] = [x.greater(0), x.abs().less(1)];
    const both = [a.logicalAnd(b), a.logicalOr(b), a.logicalNot(), a.any(3), a.all([2, 3])];
    return [...both, a.sum(1), x.relu().toBool(), tf.where(a, x, 7), tf.where(b, fixed(2), x)];
  },
  arithmetic: (x) => [
    ...[2, 3, -1].map((power) => x.pow(power).tanh()),
    x.abs().pow(x),
    ints(x).floorDiv(tf.scalar(2, "int32")),
    x.clipByValue(-0.5, 1),
    tf.addN([x, x.square(), x]),
    tf.batchNorm(x, fixed(2), fixed(2).exp(), fixed(2).neg(), fixed(2).cos()),
    tf.batchNorm(x, fixed(2), fixed(2).exp()),
    ...gradients(tf.elu, x),
  ],
  reductions: each("sum prod max min mean", (f, x) => f(x, [1, -1], true).add(f(x, 2).sum())),
  positions: (x) => [x.argMax(1), x.argMin(-2), x.round().argMax(2)],
  sorting: (x) => [
    ...Object.values(tf.topk(x.reshape([-1, 60]), 60)),
    ...Object.values(tf.topk(x.round().reshape([-1, 5, 12]), 5)),
  ],
  running: (x) =>
    [false, true].flatMap((exclusive) =>
      [false, true].flatMap((reverse) => [
        x.cumsum(2, exclusive, reverse),
        x.cumprod(1, exclusive, reverse),
      ]),
    ),
  "values that grow with the batch": (x) => [
    tf.range(0, 2 * rowsOf(x), 2),
    tf.range(5, 0),
    tf.linspace(-1, 2, rowsOf(x)),
    tf.fill([rowsOf(x), 2], 0.5),
    x.sum(0).div(rowsOf(x)),
    tf.matMul(x.reshape([-1, 60]), x.reshape([-1, 60]), false, true).reshape([rowsOf(x), 1, -1]),
  ],
  shapes: (x) => [
    x.reshape([-1, 3]).expandDims(1).transpose([2, 1, 0]),
    x.reverse([0, -1]),
    x.tile([2, 1, 3, 1]),
    fixed(1, 2).tile([rowsOf(x), 2]),
    tf.stack([x, x.tanh()], 2),
    tf.stack([x, x.tanh()], -1),
    ...tf.unstack(x, -1),
    ...tf.split(x, [1, -1, 2], 2),
    ...tf.split(tf.concat([x, x.neg()]), 2),
    tf.concat([x, x.slice([0, 0, 0, 0], [-1, -1, -1, 0]), x.exp()], -1),
  ],
  slices: (x) => [
    x.slice([0, 1], [-1, 3]),
    x.slice([rowsOf(x) - 1], [1]),
    tf.stridedSlice(x, [0, 4, 1], [rowsOf(x), 0, 6], [1, -2, 3]),
    tf.stridedSlice(x, [0, 0, 2], [0, 0, 3], [1, -1, 1], 3, 3),
    tf.stridedSlice(x, [0, 0, 2], [0, 0, 3], [1, 1, 1], 3, 3, 0, 0, 4),
    tf.stridedSlice(x, [0, 0, 1], [0, 0, 2], [1, 1, 1], 0, 0, 1, 2),
  ],
  paddings(x) {
    const paddings = [
      [0, 0],
      [2, 1],
      [0, 3],
      [1, 0],
    ];
    return [
      x.pad(paddings, -2),
      x.mirrorPad(paddings, "reflect"),
      x.mirrorPad(paddings, "symmetric"),
    ];
  },
  indexing: (x) => [
    tf.oneHot(x.argMax(2), 6),
    tf.oneHot(ints(x), 3, 2, -1),
    tf.gather(fixed(5, 3), x.argMax(1)),
    tf.gather(x, [4, 0, 4], 2),
    tf.gather(x, tf.scalar(3, "int32"), 1),
    tf.gather(x, x.argMax(1), 1, 1),
    tf.gather(x, x.argMax(2).reshape([-1, 10]), 2, 1),
    tf.unsortedSegmentSum(x.transpose([1, 0, 2, 3]), [2, 0, 2, -1, 2], 4),
  ],
  products: (x) => [
    tf.matMul(x, fixed(2, 3)),
    tf.matMul(x, x, true, false),
    tf.matMul(x, x, false, true),
    ...["linear", "relu", "relu6", "elu", "sigmoid", "leakyrelu", "prelu"].map((activation) =>
      tf.fused.matMul({
        a: x.reshape([-1, 60]),
        b: fixed(60, 3),
        bias: fixed(3),
        activation,
        leakyreluAlpha: 0.3,
        preluActivationWeights: activation === "prelu" ? fixed(3) : undefined,
      }),
    ),
    tf.einsum("bhwc,wK->bKh", x, fixed(6, 4)),
    tf.einsum("bhwc->cb", x),
    tf.einsum("bhwc,bkwc->kbh", x, x.tanh()),
  ],
  convolutions: windowed((x, strides, pad) => {
    const layer = { x, filter: fixed(3, 2, 2, 3), strides, pad, activation: "relu" };
    return [
      tf.fused.conv2d({ ...layer, bias: fixed(3) }),
      tf.fused.depthwiseConv2d({ ...layer, bias: fixed(6) }),
      ...gradients((x, filter) => tf.conv2d(x, filter, strides, pad), x, layer.filter),
      ...gradients((x, filter) => tf.depthwiseConv2d(x, filter, strides, pad), x, layer.filter),
    ];
  }),
  "other convolutions": (x) => [
    tf.conv2d(x, fixed(2, 3, 2, 3), 1, "same", "NHWC", [2, 1]),
    tf.depthwiseConv2d(x, fixed(2, 2, 2, 1), 1, "valid", "NHWC", 2),
    tf.conv1d(x.reshape([-1, 30, 2]), fixed(4, 2, 3), 3, "same"),
    tf.conv2dTranspose(x, fixed(3, 3, 4, 2), [rowsOf(x), 10, 12, 4], 2, "same"),
  ],
  pooling: windowed((x, strides, pad) =>
    [tf.maxPool, tf.avgPool].flatMap((pool) => [
      pool(x, [3, 2], strides, pad),
      ...gradients((x) => pool(x.relu(), [3, 2], strides, pad), x),
    ]),
  ),
  resizing: (x) =>
    [tf.image.resizeBilinear, tf.image.resizeNearestNeighbor].flatMap((resize) => [
      resize(x, [8, 4]),
      resize(x, [3, 9], true),
      resize(x, [7, 5], false, true),
    ]),
};

const input = (rows) => noise([rows, ...ROW]);
const traced = new Set();
let resultOf;

function job(compute, inputs) {
  const graph = captureGraph((sources) => ({ ...compute(sources.input("x", ROW)) }));
  for (const { kernel } of graph.nodes) traced.add(kernel);
  const g = new OnnxBuilder();
  const x = g.input({ name: "x", type: "float32", shape: ["batch", ...ROW], doc: "" });
  for (const [key, y] of Object.entries(translateGraph(g, graph, { x }, {}))) {
    const shape = graph.tensors[graph.outputs[key]].shape.map((size, axis) =>
      typeof size === "number" ? size : `y${key}_${axis}`,
    );
    g.output({ name: `y${key}`, type: "float32", shape, doc: "" }, y);
  }
  const steps = inputs.map(({ shape, data }) => ({ rows: shape[0], inputs: { x: [...data] } }));
  return { bytes: encodeModel(g.finish("test")), steps };
}

beforeAll(() => {
  const jobs = Object.entries(CASES).map(([name, f]) => [name, job(f, BATCHES.map(input))]);
  const indices = { shape: [1], data: [-1, 0, 1, 2, ...new Array(56).fill(9)] };
  const lookUp = (x) => [tf.gather(tf.tensor1d([4, 5]), x.flatten().toInt())];
  resultOf = runOnnx({ ...Object.fromEntries(jobs), "out of range": job(lookUp, [indices]) });
});

test.each(Object.keys(CASES))("%s", (name) => {
  BATCHES.forEach((rows, step) => {
    const { shape, data } = input(rows);
    withMendedTf(() => CASES[name](tf.tensor(data, shape))).forEach((tensor, i) => {
      const [wanted, given] = [tensor.dataSync(), resultOf(name).steps[step][`y${i}`]];
      const scale = wanted.reduce((max, x) => Math.max(max, Math.abs(x)), 1);
      const at = wanted.findIndex((x, at) => !(Math.abs(x - given[at]) <= 2e-5 * scale));
      expect(given).toHaveLength(wanted.length);
      expect(at, `${rows} rows, result ${i}[${at}]: ${given[at]}, not ${wanted[at]}`).toBe(-1);
    });
  });
});

test("an index out of range gathers zeros, as it does in the engines", () => {
  expect(resultOf("out of range").steps[0].y0.slice(0, 5)).toEqual([0, 4, 5, 0, 0]);
});

test("the cases use every kernel", () => {
  // A graph never holds an Identity.
  expect(Object.keys(KERNELS).filter((kernel) => !traced.has(kernel))).toEqual(["Identity"]);
});
