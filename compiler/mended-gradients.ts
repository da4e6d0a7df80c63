// Gradients that TF.js 4.22 lacks or gets wrong for operations that custom networks use.
// Where TF.js had a right answer, they give the same one.
import { tf } from "./tf.js";

const MENDED: tf.GradConfig[] = [];

/** Calls `body` with the mended gradients, and then puts TF.js's back for the user's own code. */
export function withMendedGradients<Result>(body: () => Result): Result {
  const originals = MENDED.map((config) => replaceGradient(config.kernelName, config));
  try {
    return body();
  } finally {
    MENDED.forEach(({ kernelName }, i) => replaceGradient(kernelName, originals[i]));
  }
}

/** Returns the one that was there. */
function replaceGradient(
  kernelName: string,
  config: tf.GradConfig | undefined,
): tf.GradConfig | undefined {
  const original = tf.getGradient(kernelName) as tf.GradConfig | undefined;
  if (original) tf.unregisterGradient(kernelName);
  if (config) tf.registerGradient(config);
  return original;
}

function einsumGradient(
  dy: tf.Tensor,
  operands: readonly tf.Tensor[],
  equation: string,
  i: number,
): tf.Tensor {
  const [left, result] = equation.replace(/\s/g, "").split("->");
  const terms = left.split(",");
  const sources = [result, ...terms.toSpliced(i, 1)];
  // A letter that only this operand has was summed, so the gradient repeats along it.
  const isKnown = (letter: string): boolean => sources.some((term) => term.includes(letter));
  const letters = [...terms[i]];
  const reversed = `${sources.join(",")}->${letters.filter(isKnown).join("")}`;
  const { shape } = operands[i];
  const narrow = shape.map((length, axis) => (isKnown(letters[axis]) ? length : 1));
  const known =
    result === "" && terms.length === 1 ? dy : tf.einsum(reversed, dy, ...operands.toSpliced(i, 1));
  return known.reshape(narrow).broadcastTo(shape);
}

/** Sums over the batch axes along which `operand` was repeated. */
function unbroadcast(gradient: tf.Tensor, operand: tf.Tensor): tf.Tensor {
  const axes = tf.broadcast_util.getReductionAxes(operand.shape, gradient.shape);
  return axes.length > 0 ? gradient.sum(axes).reshape(operand.shape) : gradient;
}

MENDED.push({
  kernelName: "Einsum",
  saveAllInputs: true,
  gradFunc: (dy, operands, { equation }) =>
    Object.fromEntries(
      operands.map((_, i) => [
        i,
        () => einsumGradient(dy as tf.Tensor, operands, equation as string, i),
      ]),
    ),
});

const product = tf.getGradient("BatchMatMul");
MENDED.push({
  ...product,
  gradFunc(dy, [a, b], attrs) {
    const gradients = product.gradFunc(dy, [a, b], attrs);
    return { a: () => unbroadcast(gradients.a(), a), b: () => unbroadcast(gradients.b(), b) };
  },
});

// Resizing multiplies each axis by a matrix, which is what it makes of the identity.
for (const kernelName of ["ResizeBilinear", "ResizeNearestNeighbor"]) {
  MENDED.push({
    kernelName,
    inputsToSave: ["images"],
    gradFunc(dy, [images], attrs) {
      const matrix = (axis: number): tf.Tensor => {
        const [from, to] = [images.shape[axis], (dy as tf.Tensor).shape[axis]];
        const identity = { images: tf.eye(from).reshape([1, from, 1, from]) };
        const resized = tf
          .engine()
          .runKernel<tf.Tensor>(kernelName, identity, { ...attrs, size: [to, 1] });
        return resized.reshape([to, from]);
      };
      const byRows = (): tf.Tensor => tf.einsum("bHWc,Hh->bhWc", dy as tf.Tensor, matrix(1));
      return { images: () => tf.einsum("bhWc,Ww->bhwc", byRows(), matrix(2)) };
    },
  });
}

// These only pick elements, so running them on the elements' numbers shows where each one goes.
for (const kernelName of ["StridedSlice", "MirrorPad"]) {
  MENDED.push({
    kernelName,
    inputsToSave: ["x"],
    gradFunc: (dy, [x], attrs) => ({
      x() {
        const numbers = { x: tf.range(0, x.size, 1, "int32").reshape(x.shape) };
        const sources = tf.engine().runKernel<tf.Tensor>(kernelName, numbers, attrs);
        return tf
          .unsortedSegmentSum((dy as tf.Tensor).flatten(), sources.flatten(), x.size)
          .reshape(x.shape);
      },
    }),
  });
}

// Without these, the condition of a tf.where could not depend on a parameter.
for (const kernelName of [
  "Equal",
  "NotEqual",
  "Less",
  "LessEqual",
  "Greater",
  "LogicalAnd",
  "LogicalOr",
]) {
  MENDED.push({
    kernelName,
    inputsToSave: ["a", "b"],
    gradFunc: (_dy, [a, b]) => ({ a: () => tf.zeros(a.shape), b: () => tf.zeros(b.shape) }),
  });
}
MENDED.push({
  kernelName: "LogicalNot",
  gradFunc: (dy) => ({ x: () => tf.zeros((dy as tf.Tensor).shape) }),
});

// TF.js averages without the padding, but its gradient divides by the whole window.
const average = tf.getGradient("AvgPool");
MENDED.push({
  ...average,
  gradFunc(dy, [x], attrs) {
    const { filterSize, strides, pad, dimRoundingMode } = attrs as unknown as tf.AvgPoolAttrs;
    if (pad === "valid") return average.gradFunc(dy, [x], attrs);
    const [height, width = height] = [filterSize].flat();
    const window = tf.fill<tf.Rank.R4>([height, width, 1, 1], 1 / (height * width), "float32");
    const image = tf.ones<tf.Rank.R4>(x.shape.with(0, 1).with(3, 1) as [1, number, number, 1]);
    const covered = tf.conv2d(image, window, strides, pad, "NHWC", 1, dimRoundingMode);
    return average.gradFunc((dy as tf.Tensor).div(covered), [x], attrs);
  },
});
