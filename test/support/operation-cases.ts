// Random calls of every operation that can be traced: shapes, axes, broadcasts and attributes.
import { Random } from "../../core/random.js";
import { tf } from "../../compiler/tf.js";

const sizeOf = tf.util.sizeFromShape;
const each = (names, make) =>
  Object.fromEntries(names.split(" ").map((name) => [name, (draw) => make(tf[name], draw)]));

/** The random choices of one case. `told` lists them for a failure's message. */
class Draw {
  told = [];

  constructor(readonly random: Random) {}

  #tell(choice) {
    this.told.push(choice);
    return choice;
  }

  #between(low, high) {
    return low + this.random.integer(high - low + 1);
  }

  /** From `low` to `high`, with both. */
  int(low, high) {
    return this.#tell(this.#between(low, high));
  }

  pick(...choices) {
    return this.#tell(choices[this.random.integer(choices.length)]);
  }

  flag() {
    return this.pick(false, true);
  }

  shuffled(list) {
    const keyed = list.map((item) => [this.random.uniform(), item]);
    return this.#tell(keyed.sort(([a], [b]) => a - b).map(([, item]) => item));
  }

  /** Small, and often with equal lengths, since those hide a mix-up of axes from TF.js's checks. */
  shape(minRank = 0, maxRank = 6) {
    const rank = this.#between(minRank, maxRank);
    for (;;) {
      const shape = Array.from({ length: rank }, () => this.#between(1, rank > 4 ? 3 : 4));
      if (sizeOf(shape) <= 48) return this.#tell(shape);
    }
  }

  /** A shape that broadcasts to `shape`. */
  within(shape, rank = this.random.integer(shape.length + 1)) {
    const last = shape.slice(shape.length - rank);
    return this.#tell(last.map((length) => (this.random.uniform() < 0.4 ? 1 : length)));
  }

  /** Shapes that broadcast against each other. */
  broadcasting(count, shape = this.shape()) {
    const others = Array.from({ length: count - 1 }, () => this.within(shape));
    return this.shuffled([this.within(shape, shape.length), ...others]);
  }

  /** The same axis, counted from either end. */
  signed(axis, rank) {
    return this.pick(axis, axis - rank);
  }

  axis(rank) {
    return this.signed(this.random.integer(rank), rank);
  }

  /** One axis, a list in any order, or nothing for all. */
  axes(rank) {
    const form = this.pick("one", "list", "list", "all");
    if (form === "all" || rank === 0) return undefined;
    if (form === "one") return this.axis(rank);
    const axes = this.shuffled([...Array(rank).keys()]).slice(0, this.int(1, rank));
    return axes.map((axis) => this.signed(axis, rank));
  }

  /** A function that makes a tensor of whole numbers from `low` to `high`. */
  indices(shape, low, high) {
    const values = Array.from({ length: sizeOf(shape) }, () => this.#between(low, high));
    this.#tell(values);
    return () => tf.tensor(values, shape, "int32");
  }

  pair(low, high) {
    return [this.int(low, high), this.int(low, high)];
  }

  /** Images, and a window that fits them. Large padding leaves some windows with no pixel. */
  window({ dilates = false } = {}) {
    const size = this.pair(1, 3);
    const dilations = dilates && this.flag() ? this.pair(1, 3) : [1, 1];
    const strides = dilations.some((by) => by > 1) ? 1 : this.pick(1, 2, this.pair(1, 3));
    const sides = size.map((length, i) => (length - 1) * dilations[i] + this.int(1, 3));
    const images = [this.int(1, 2), ...sides, this.int(1, 2)];
    const explicit = [[0, 0], this.pair(0, 3), this.pair(0, 3), [0, 0]];
    const pad = this.pick("same", "valid", this.int(0, 3), explicit);
    const rounding =
      typeof pad === "string" ? undefined : this.pick(undefined, "floor", "round", "ceil");
    // With a number as its padding, TF.js counts the columns by the window's height.
    const { outWidth } = tf.backend_util.computePool2DInfo(
      images,
      size,
      strides,
      dilations,
      pad,
      rounding,
    );
    return outWidth > 0
      ? { images, size, strides, dilations, pad, rounding }
      : this.window({ dilates });
  }
}

const positive = (x) => x.square().add(0.5);
const inside = (x) => x.mul(0.4);
/** Whatever has no gradient must not stop that of the tensor beside it. */
const beside = (x, y) => [x.square(), y];

function activation(draw, channels) {
  const name = draw.pick(
    "linear",
    "linear",
    "relu",
    "relu6",
    "elu",
    "sigmoid",
    "leakyrelu",
    "prelu",
  );
  const hasBias = draw.flag();
  return {
    shapes: [draw.pick([channels], []), [channels]],
    options: (bias, slopes) => ({
      activation: name,
      bias: hasBias ? bias : undefined,
      preluActivationWeights: name === "prelu" ? slopes.sigmoid() : undefined,
      leakyreluAlpha: 0.3,
    }),
  };
}

function matrices(draw, batches) {
  const [rows, depth, columns] = [draw.int(1, 3), draw.int(1, 3), draw.int(1, 3)];
  const [transposeA, transposeB] = [draw.flag(), draw.flag()];
  const shapes = [
    [...batches[0], ...(transposeA ? [depth, rows] : [rows, depth])],
    [...batches[1], ...(transposeB ? [columns, depth] : [depth, columns])],
  ];
  return { shapes, transposeA, transposeB, columns };
}

function convolution(draw, isDepthwise, dilates = true) {
  const w = draw.window({ dilates });
  const filter = [...w.size, w.images[3], draw.int(1, 2)];
  const convolve = (x, weights) =>
    (isDepthwise ? tf.depthwiseConv2d : tf.conv2d)(
      ...[x, weights, w.strides, w.pad, "NHWC", w.dilations, w.rounding],
    );
  return { ...w, filter, convolve, channels: filter[3] * (isDepthwise ? filter[2] : 1) };
}

function fusedConvolution(draw, isDepthwise) {
  const { images, filter, strides, pad, dilations, rounding, channels } = convolution(
    draw,
    isDepthwise,
  );
  const { shapes, options } = activation(draw, channels);
  const fused = isDepthwise ? tf.fused.depthwiseConv2d : tf.fused.conv2d;
  const window = { strides, pad, dilations, dimRoundingMode: rounding };
  return [
    [images, filter, ...shapes],
    (x, filter, ...rest) => fused({ x, filter, ...window, ...options(...rest) }),
  ];
}

function pooling(draw, pool) {
  const { images, size, strides, pad, rounding } = draw.window();
  // A window that has only padding has no maximum and no average.
  const finite = (y) => tf.where(y.isFinite(), y, 0);
  return [[images], (x) => finite(pool(x, size, strides, pad, rounding))];
}

/** A network may hold a gradient, as one that follows the slope of an energy does. */
function gradientOf([shapes, compute]) {
  const energy = (...xs) =>
    compute(...xs)
      .sin()
      .sum();
  return [shapes, (...xs) => tf.grads(energy)(xs)];
}

function binary(draw, compute) {
  return [draw.broadcasting(2), compute];
}

/** By name, a function from random choices to `[the operands' shapes, a function of them]`. */
const CASES = {
  ...each(
    "abs neg ceil floor round sign square exp expm1 erf sin cos atan sinh cosh asinh tanh sigmoid " +
      "logSigmoid softplus relu elu selu step zerosLike onesLike clone",
    (f, draw) => [[draw.shape()], (x) => f(x)],
  ),
  ...each("sqrt rsqrt reciprocal log log1p", (f, draw) => [[draw.shape()], (x) => f(positive(x))]),
  ...each("tan asin acos atanh", (f, draw) => [[draw.shape()], (x) => f(inside(x))]),
  ...each("isNaN isInf isFinite", (f, draw) => [[draw.shape()], (x) => beside(x, f(x))]),
  relu6: (draw) => [[draw.shape()], (x) => tf.relu6(x.mul(6))],
  leakyRelu(draw) {
    const slope = draw.pick(0.2, 0, 2);
    return [[draw.shape()], (x) => tf.leakyRelu(x, slope)];
  },
  clipByValue(draw) {
    const high = draw.pick(1, 0, -1);
    return [[draw.shape()], (x) => x.clipByValue(-1, high)];
  },
  cast(draw) {
    const dtype = draw.pick("int32", "bool");
    return [[draw.shape()], (x) => beside(x, x.cast(dtype).cast("float32"))];
  },
  "a root of zero": (draw) => [
    [draw.shape()],
    (x) => [x.sub(3).relu().sqrt(), x.sub(3).relu().pow(0.3), x.mul(0).norm()],
  ],

  ...each("add sub mul maximum minimum squaredDifference prelu", (f, draw) => binary(draw, f)),
  ...each("div divNoNan atan2", (f, draw) => binary(draw, (a, b) => f(a, positive(b)))),
  ...each("mod floorDiv", (f, draw) =>
    binary(draw, (a, b) => f(a.mul(3).add(0.1), positive(inside(b)).add(0.7))),
  ),
  pow: (draw) => binary(draw, (a, b) => positive(a).pow(b)),
  "whole powers": (draw) => [[draw.shape()], (x) => x.expandDims(-1).pow([0, 1, 2, 3])],
  "a fixed power"(draw) {
    const power = draw.pick(-1, 0, 0.5, 1, 2, 3, 2.5);
    return [[draw.shape()], (x) => positive(inside(x)).pow(power)];
  },
  addN(draw) {
    const shape = draw.shape();
    return [[shape, shape], (a, b) => tf.addN([a, b, a])];
  },
  ...each("equal notEqual less lessEqual greater greaterEqual", (f, draw) =>
    binary(draw, (a, b) => a.add(f(a, b))),
  ),
  ...each("logicalAnd logicalOr logicalXor", (f, draw) =>
    binary(draw, (a, b) => a.add(f(a.greater(0), b.less(0).logicalNot()))),
  ),
  where: (draw) => [draw.broadcasting(3), (c, a, b) => tf.where(c.greater(0), a, b)],
  batchNorm(draw) {
    const shape = draw.shape(1, 4);
    const rank = draw.int(0, shape.length);
    const [hasOffset, hasScale] = [draw.flag(), draw.flag()];
    return [
      [shape, ...Array.from({ length: 4 }, () => draw.within(shape, rank))],
      (x, mean, variance, offset, scale) =>
        tf.batchNorm(
          x,
          mean,
          positive(variance),
          hasOffset ? offset : undefined,
          hasScale ? scale : undefined,
        ),
    ];
  },

  ...each("sum mean max min logSumExp", (f, draw) => {
    const shape = draw.shape();
    const [axes, keepDims] = [draw.axes(shape.length), draw.flag()];
    return [[shape], (x) => f(x, axes, keepDims)];
  }),
  prod(draw) {
    const shape = draw.shape();
    const [axes, keepDims] = [draw.axes(shape.length), draw.flag()];
    return [[shape], (x) => x.mul(0.8).prod(axes, keepDims)];
  },
  ...each("any all", (f, draw) => {
    const shape = draw.shape();
    const axes = draw.axes(shape.length);
    return [[shape], (x) => x.add(f(x.greater(0), axes, true))];
  }),
  ...each("argMax argMin", (f, draw) => {
    const shape = draw.shape(1);
    const axis = draw.axis(shape.length);
    return [[shape], (x) => beside(x, f(x, axis))];
  }),
  ...each("cumsum cumprod", (f, draw) => {
    const shape = draw.shape(1);
    const options = [draw.axis(shape.length), draw.flag(), draw.flag()];
    return [[shape], (x) => f(x, ...options)];
  }),
  topk(draw) {
    const shape = [...draw.shape(0, 2), draw.int(1, 9)];
    const [k, sorted] = [draw.int(1, shape.at(-1)), draw.flag()];
    return [
      [shape, shape],
      (x, other) => {
        const { values, indices } = tf.topk(x, k, sorted);
        // The range makes a change of order a jump, which has no slope.
        const picked = tf.gather(
          other.mul(0.1).add(tf.range(0, shape.at(-1))),
          indices,
          -1,
          x.rank - 1,
        );
        return [values, indices, picked];
      },
    ];
  },
  ...each("softmax logSoftmax", (f, draw) => [[draw.shape(1)], (x) => f(x)]),
  "cross entropies"(draw) {
    const shape = draw.shape(2, 3);
    const { softmaxCrossEntropy, sigmoidCrossEntropy } = tf.losses;
    return [[shape, shape], (a, b) => [softmaxCrossEntropy(a, b), sigmoidCrossEntropy(a, b)]];
  },

  sequences(draw) {
    const length = draw.int(1, 4);
    const factors = () => [tf.range(length, 0), tf.linspace(-1, 2, length), tf.fill([length], 3)];
    return [[[length]], (x) => factors().map((factor) => x.mul(factor))];
  },
  reshape(draw) {
    const shape = draw.shape();
    const [to, axis] = [draw.shuffled(shape), draw.axis(shape.length + 1)];
    return [[shape], (x) => [x.reshape(to), x.expandDims(axis), x.squeeze(), x.reshape([-1])]];
  },
  transpose(draw) {
    const shape = draw.shape();
    const order = draw.pick(undefined, draw.shuffled([...shape.keys()]));
    return [[shape], (x) => x.transpose(order)];
  },
  reverse(draw) {
    const shape = draw.shape();
    const axes = draw.axes(shape.length);
    return [[shape], (x) => x.reverse(axes)];
  },
  tile(draw) {
    const shape = draw.shape(1);
    const reps = shape.map(() => draw.pick(1, 1, 2, 3));
    return [[shape], (x) => x.tile(reps)];
  },
  broadcastTo(draw) {
    const shape = draw.shape();
    return [[draw.within(shape)], (x) => x.broadcastTo(shape)];
  },
  slice(draw) {
    const shape = draw.shape(1);
    const begin = shape
      .slice(0, draw.int(1, shape.length))
      .map((length) => draw.int(0, length - 1));
    const size = begin.map((start, axis) => draw.pick(-1, draw.int(1, shape[axis] - start)));
    return [[shape], (x) => x.slice([...begin], [...size])];
  },
  stridedSlice(draw) {
    const shape = draw.shape(1, 5);
    const spans = shape.slice(0, draw.int(1, shape.length)).map((length) => {
      const [first, last] = draw.pair(0, length - 1);
      const step = draw.int(1, 2) * (last < first ? -1 : 1);
      const end = last + Math.sign(step);
      return [draw.signed(first, length), end < 0 ? -length - 1 : end, step];
    });
    const [begin, end, strides] = [0, 1, 2].map((i) => spans.map((span) => span[i]));
    const mask = () => draw.int(0, 2 ** spans.length - 1);
    const forwards = strides.reduce((bits, step, i) => bits | (step > 0 ? 1 << i : 0), 0);
    const masks = [mask(), mask(), 0, 0, draw.pick(0, mask() & forwards)];
    return [[shape], (x) => tf.stridedSlice(x, begin, end, strides, ...masks)];
  },
  "stridedSlice with an ellipsis and a new axis"(draw) {
    const [shape, step] = [draw.shape(1, 5), draw.pick(1, 2, -1, -2)];
    // x[..., None, ::step] or x[None, ..., ::step]
    const [ellipsis, newAxis] = draw.shuffled([1, 2]);
    return [
      [shape],
      (x) => tf.stridedSlice(x, [0, 0, 0], [0, 0, 0], [1, 1, step], 4, 4, ellipsis, newAxis),
    ];
  },
  split(draw) {
    const shape = draw.shape(1);
    const axis = draw.axis(shape.length);
    const length = shape.at(axis);
    const pieces = draw.pick(1, length, length > 1 ? [1, -1] : [1]);
    const first = draw.int(-1, 0);
    return [[shape], (x) => tf.split(x, structuredClone(pieces), axis).slice(first)];
  },
  unstack(draw) {
    const shape = draw.shape(1);
    const [axis, first] = [draw.axis(shape.length), draw.int(-1, 0)];
    return [[shape], (x) => tf.unstack(x, axis).slice(first)];
  },
  concat(draw) {
    const shape = draw.shape(1);
    const axis = draw.axis(shape.length);
    return [[shape, shape.with(axis, draw.int(1, 2))], (a, b) => tf.concat([a, b, a], axis)];
  },
  stack(draw) {
    const shape = draw.shape(0, 5);
    const [axis, count] = [draw.axis(shape.length + 1), draw.int(1, 3)];
    return [[shape, shape], (a, b) => tf.stack([a, b, a].slice(0, count), axis)];
  },
  "pieces with no elements"(draw) {
    const shape = draw.shape(1, 4);
    const axis = draw.int(0, shape.length - 1);
    const none = (x) => x.slice(0, shape.with(axis, 0));
    const pieces = (x) => tf.split(x, [0, shape[axis]], axis);
    return [
      [shape],
      (x) => [tf.concat([none(x), x, none(x)], axis), none(x).sum(axis), pieces(x)[1]],
    ];
  },
  "reductions over no axis": (draw) => [
    [draw.shape()],
    (x) => [tf.sum, tf.mean, tf.max, tf.min, tf.prod].map((reduce) => reduce(x, [])),
  ],
  "integers joined to floats"(draw) {
    const length = draw.int(1, 4);
    const whole = draw.indices([length], 0, 3);
    return [
      [[length]],
      (x) => [tf.concat([whole(), x]), tf.stack([whole(), x]), tf.einsum("i,i->i", whole(), x)],
    ];
  },
  pad(draw) {
    const shape = draw.shape(1, 5);
    const [paddings, value] = [
      shape.map(() => draw.pick([0, 0], draw.pair(0, 2))),
      draw.pick(0, -2),
    ];
    return [[shape], (x) => x.pad(paddings, value)];
  },
  mirrorPad(draw) {
    const [shape, mode] = [draw.shape(1, 4), draw.pick("reflect", "symmetric")];
    const paddings = shape.map((length) =>
      draw.pair(0, Math.min(2, mode === "reflect" ? length - 1 : length)),
    );
    return [[shape], (x) => x.mirrorPad(paddings, mode)];
  },

  oneHot(draw) {
    const [shape, on, off] = [draw.shape(1, 4), draw.pick(1, 2), draw.pick(0, -1)];
    return [[shape], (x) => beside(x, tf.oneHot(x.argMax(-1), 3, on, off))];
  },
  gather(draw) {
    const shape = draw.shape(1, 5);
    const axis = draw.int(0, shape.length - 1);
    const batchDims = draw.int(0, axis);
    // Some indices are out of range, and give zeros.
    const beyond = draw.pick(0, 0, 1);
    const picked = [...shape.slice(0, batchDims), ...draw.shape(0, 2)];
    const indices = draw.indices(picked, -beyond, shape[axis] - 1 + beyond);
    const given = draw.signed(axis, shape.length);
    return [[shape], (x) => tf.gather(x, indices(), given, batchDims)];
  },
  "gather by argMax": (draw) => [
    [
      [3, ...draw.shape(0, 2)],
      [draw.int(1, 4), 3],
    ],
    (table, scores) => tf.gather(table, scores.argMax(1)),
  ],
  unsortedSegmentSum(draw) {
    const [shape, segments] = [draw.shape(1, 5), draw.int(1, 3)];
    const ids = draw.indices(shape.slice(0, draw.int(1, shape.length)), -1, segments);
    return [[shape], (x) => tf.unsortedSegmentSum(x, ids(), segments)];
  },

  matMul(draw) {
    const batches = draw.broadcasting(
      2,
      draw.shape(0, 3).map((length) => Math.min(length, 3)),
    );
    const { shapes, transposeA, transposeB } = matrices(draw, batches);
    return [shapes, (a, b) => tf.matMul(a, b, transposeA, transposeB)];
  },
  "fused matMul"(draw) {
    const batch = draw.shape(0, 2);
    const { shapes, columns, ...flips } = matrices(
      draw,
      draw.shuffled([batch, draw.pick(batch, [])]),
    );
    const layer = activation(draw, columns);
    return [
      [...shapes, ...layer.shapes],
      (a, b, ...rest) => tf.fused.matMul({ a, b, ...flips, ...layer.options(...rest) }),
    ];
  },
  einsum(draw) {
    const lengths = Object.fromEntries([..."ijklm"].map((letter) => [letter, draw.int(1, 3)]));
    const some = (letters, least) =>
      draw.shuffled(letters).slice(0, draw.int(least, Math.min(4, letters.length)));
    const terms = Array.from({ length: draw.int(1, 2) }, () => some(Object.keys(lengths), 1));
    const result = some([...new Set(terms.flat())], 0);
    const equation = draw.pick(`${terms.map((term) => term.join("")).join()}->${result.join("")}`);
    return [
      terms.map((term) => term.map((letter) => lengths[letter])),
      (...xs) => tf.einsum(equation, ...xs),
    ];
  },

  ...each("conv2d depthwiseConv2d", (f, draw) => {
    const { images, filter, convolve } = convolution(draw, f !== tf.conv2d);
    return [[images, filter], convolve];
  }),
  "fused conv2d": (draw) => fusedConvolution(draw, false),
  "fused depthwiseConv2d": (draw) => fusedConvolution(draw, true),
  conv1d(draw) {
    const [size, dilation, pad] = [draw.int(1, 3), draw.int(1, 3), draw.pick("same", "valid")];
    const stride = dilation > 1 ? 1 : draw.int(1, 3);
    return [
      [
        [2, 7, 2],
        [size, 2, 2],
      ],
      (x, filter) => tf.conv1d(x, filter, stride, pad, "NWC", dilation),
    ];
  },
  conv2dTranspose(draw) {
    const { images, filter, strides, pad, rounding } = convolution(draw, false, false);
    const { outShape } = tf.backend_util.computeConv2DInfo(
      images,
      filter,
      strides,
      1,
      pad,
      rounding,
    );
    return [
      [outShape, filter],
      (x, weights) => tf.conv2dTranspose(x, weights, images, strides, pad, rounding),
    ];
  },
  ...each("maxPool avgPool", (f, draw) => pooling(draw, f)),
  // onnxruntime looks for padding to merge between such layers.
  "pooling after a convolution and padding"(draw) {
    const [[images], pool] = pooling(draw, draw.flag() ? tf.maxPool : tf.avgPool);
    const most = draw.pick(0, 1, 3);
    const paddings = [[0, 0], draw.pair(0, most), draw.pair(0, most), [0, 0]];
    const filter = () => tf.eye(images[3]).mul(0.5).reshape([1, 1, images[3], images[3]]);
    return [[images], (x) => pool(tf.conv2d(x, filter(), 1, "valid").pad(paddings))];
  },
  ...Object.fromEntries(
    ["resizeBilinear", "resizeNearestNeighbor"].map((name) => [
      name,
      (draw) => {
        const flags = draw.pick([false, false], [true, false], [false, true]);
        const size = draw.pair(1, 7);
        return [[draw.shape(3, 4)], (x) => tf.image[name](x, size, ...flags)];
      },
    ]),
  ),

  "the gradient of elu": (draw) => gradientOf([[draw.shape()], (x) => tf.elu(x)]),
  "the gradient of conv2d": (draw) => gradientOf(scaledDown(CASES.conv2d(draw))),
  "the gradient of depthwiseConv2d": (draw) => gradientOf(scaledDown(CASES.depthwiseConv2d(draw))),
  "the gradient of maxPool": (draw) => gradientOf(CASES.maxPool(draw)),
  "the gradient of avgPool": (draw) => gradientOf(CASES.avgPool(draw)),
};

function scaledDown([shapes, compute]) {
  return [shapes, (...xs) => compute(...xs).mul(0.2)];
}

export const OPERATIONS = Object.keys(CASES);

/**
 * One call of an operation: its `inputs` ({ shape, data }) and `compute`, which gives a list of
 * floats. On odd seeds the values are −1, 0 and 1, so that they tie and lie on kinks. Otherwise
 * they are all different, and between −2 and 2.
 */
export function drawCall(operation, seed) {
  const random = new Random(seed, operation);
  const draw = new Draw(random);
  const [shapes, compute] = CASES[operation](draw);
  const label = `${operation}, seed ${seed}, on ${JSON.stringify(shapes)} with ${JSON.stringify(draw.told)}`;
  const hasTies = seed % 2 === 1;
  const total = shapes.reduce((sum, shape) => sum + sizeOf(shape), 0);
  const places = draw.shuffled([...Array(total).keys()]);
  const value = () =>
    hasTies ? random.integer(3) - 1 : (4 * (places.pop() + random.uniform(0.3, 0.7))) / total - 2;
  return {
    label,
    inputs: shapes.map((shape) => ({
      shape,
      data: Float32Array.from({ length: sizeOf(shape) }, value),
    })),
    compute: (...xs) => [compute(...xs)].flat().map((y) => y.cast("float32")),
  };
}
