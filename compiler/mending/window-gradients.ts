import { tf } from "../tf.js";
import { geometry } from "../trace/kernels/pooling.js";
import { paddings } from "../trace/kernels/windows.js";
import { gradient } from "./gradient.js";
import { runKernel } from "./rewrite.js";

/** The mean of each window, where the padding counts as zeros. */
function meanWithPadding(x: tf.Tensor, attrs: tf.AvgPoolAttrs): tf.Tensor {
  const g = geometry(x, attrs);
  const padded = x.pad(paddings(g) as [number, number][]);
  return runKernel("AvgPool", { x: padded }, { ...attrs, pad: "valid" }).slice(0, g.outShape);
}

/**
 * A convolution is linear in both operands, so each of its three kernels has the other two as its
 * gradients. A network calls the backward ones if it holds a gradient itself.
 */
function backwardConvolutions(forward: string): tf.GradConfig[] {
  const [toInput, toFilter] = [`${forward}BackpropInput`, `${forward}BackpropFilter`];
  const convolve = (x: tf.Tensor, filter: tf.Tensor, attrs: object): tf.Tensor =>
    runKernel(forward, { x, filter }, { dataFormat: "NHWC", dilations: [1, 1], ...attrs });
  return [
    gradient(toInput, ["dy", "filter"], (x, [dy, filter], attrs: object) => ({
      dy: () => convolve(x, filter, attrs),
      filter: () => runKernel(toFilter, { x, dy }, { ...attrs, filterShape: filter.shape }),
    })),
    gradient(toFilter, ["x", "dy"], (filter, [x, dy], attrs: object) => ({
      dy: () => convolve(x, filter, attrs),
      x: () => runKernel(toInput, { dy, filter }, { ...attrs, inputShape: x.shape }),
    })),
  ];
}

/** From `values`, the pixel that max pooling of `x` takes for each window. */
function atMaxima(values: tf.Tensor, x: tf.Tensor, attrs: tf.MaxPoolAttrs): tf.Tensor {
  const g = geometry(x, attrs);
  const windows = (images: tf.Tensor, border: number): tf.Tensor => {
    const padded = images.pad(paddings(g) as [number, number][], border);
    const taps = Array.from({ length: g.filterHeight * g.filterWidth }, (_, tap) => {
      const corner = padded.slice([0, Math.floor(tap / g.filterWidth), tap % g.filterWidth]);
      return runKernel("MaxPool", { x: corner }, { ...attrs, filterSize: 1, pad: "valid" }).slice(
        0,
        g.outShape,
      );
    });
    return tf.stack(taps, 4);
  };
  return tf.gather(windows(values, 0), windows(x, -Infinity).argMax(4), 4, 4);
}

export const WINDOW_GRADIENTS: readonly tf.GradConfig[] = [
  ...["Conv2D", "DepthwiseConv2dNative"].flatMap(backwardConvolutions),

  // TF.js averages without the padding, but its gradient divides by the whole window.
  gradient("AvgPool", ["x"], (dy, [input], attrs: tf.AvgPoolAttrs) => ({
    x() {
      const image = tf.ones(input.shape.with(0, 1).with(3, 1));
      const shares = attrs.pad === "valid" ? dy : dy.divNoNan(meanWithPadding(image, attrs));
      return runKernel("AvgPoolGrad", { dy: shares, input }, attrs);
    },
  })),
  gradient("AvgPoolGrad", ["input"], (dx, [input], attrs: tf.AvgPoolAttrs) => ({
    dy: () => meanWithPadding(dx, attrs),
    input: () => tf.zerosLike(input),
  })),
  gradient("MaxPoolGrad", ["input", "output"], (dx, [input, output], attrs: tf.MaxPoolAttrs) => ({
    dy: () => atMaxima(dx, input, attrs),
    input: () => tf.zerosLike(input),
    output: () => tf.zerosLike(output),
  })),
];
