import { EngineError, inspect, sameShape, type Shape } from "../../../core/index.js";
import { tf } from "../../tf.js";
import { flip, matmul, reduce, reshape, type View } from "../../graph/index.js";
import { mul } from "./formulas.js";
import { typed, type Lowerings, type Value } from "./lowering.js";
import { finishLayer } from "./products.js";
import { sumWindows, windowShape, windowsOf, type Geometry } from "./windows.js";

type Shape4 = [number, number, number, number];
export type Attrs = Pick<tf.Conv2DAttrs, "strides" | "pad"> & Partial<tf.Conv2DAttrs>;

export function geometry(input: Shape, filter: Shape, attrs: Attrs, depthwise = false): Geometry {
  if (attrs.dataFormat === "NCHW") {
    throw new EngineError(
      `A convolution was given channels-first images, but only channels-last ones can be compiled. ` +
        `Transpose them to [batch, height, width, channels].`,
    );
  }
  const { strides, dilations, pad, dimRoundingMode } = attrs;
  const shapes = [[...input], [...filter]] as [Shape4, Shape4];
  return tf.backend_util.computeConv2DInfo(
    ...shapes,
    strides,
    // tf.layers.depthwiseConv2d gives null.
    dilations ?? 1,
    pad,
    dimRoundingMode,
    depthwise,
  );
}

const positions = (g: Geometry): number => g.batchSize * g.outHeight * g.outWidth;
const taps = (g: Geometry): number => g.filterHeight * g.filterWidth * g.inChannels;
const real = (view: View): Value => typed(view, "float32");

// A convolution is a product of a matrix with one row per window, and one with a column per filter.
const windowRows = (x: View, g: Geometry): View =>
  reshape(windowsOf(x, g), [1, positions(g), taps(g)]);
const filterColumns = (filter: View, g: Geometry): View =>
  reshape(filter, [1, taps(g), g.outChannels]);
const outputRows = (y: View, g: Geometry): View => reshape(y, [1, positions(g), g.outChannels]);

function convolve({ x, filter }: Record<string, Value>, attrs: Attrs): Value {
  const g = geometry(x.shape, filter.shape, attrs);
  return real(reshape(matmul(windowRows(x, g), filterColumns(filter, g)), g.outShape));
}

// Depthwise filters sum nothing over channels. These have the windows' axes, then the multiplier's.
const eachChannel = (x: View, g: Geometry): View =>
  reshape(windowsOf(x, g), [...windowShape(g), 1]);
const perChannel = (y: View, g: Geometry): View =>
  reshape(y, [...g.outShape.slice(0, 3), 1, 1, g.inChannels, g.outChannels / g.inChannels]);

function convolveDepthwise({ x, filter }: Record<string, Value>, attrs: Attrs): Value {
  const g = geometry(x.shape, filter.shape, attrs, true);
  return real(reshape(reduce("add", mul(eachChannel(x, g), filter), [3, 4]), g.outShape));
}

export const CONVOLUTION_KERNELS: Lowerings = {
  Conv2D: convolve,
  FusedConv2D: (inputs, attrs: tf.FusedConv2DAttrs) =>
    finishLayer(convolve(inputs, attrs), inputs, attrs),
  Conv2DBackpropFilter({ x, dy }, attrs: tf.Conv2DBackpropFilterAttrs) {
    const g = geometry(x.shape, attrs.filterShape, attrs);
    return real(reshape(matmul(flip(windowRows(x, g)), outputRows(dy, g)), attrs.filterShape));
  },
  Conv2DBackpropInput({ dy, filter }, attrs: tf.Conv2DBackpropInputAttrs) {
    const g = geometry(attrs.inputShape, filter.shape, attrs);
    if (!sameShape(dy.shape, g.outShape)) {
      throw new EngineError(
        `A transposed convolution was given ${inspect(dy.shape)}, but needs ${inspect(g.outShape)} to ` +
          `give ${inspect(attrs.inputShape)}. Change its output shape, strides or padding.`,
      );
    }
    const windows = matmul(outputRows(dy, g), flip(filterColumns(filter, g)));
    return real(sumWindows(reshape(windows, windowShape(g)), g));
  },

  DepthwiseConv2dNative: convolveDepthwise,
  FusedDepthwiseConv2D: (inputs, attrs: tf.FusedDepthwiseConv2DAttrs) =>
    finishLayer(convolveDepthwise(inputs, attrs), inputs, attrs),
  DepthwiseConv2dNativeBackpropFilter(
    { x, dy },
    attrs: tf.DepthwiseConv2dNativeBackpropFilterAttrs,
  ) {
    const g = geometry(x.shape, attrs.filterShape, attrs, true);
    const sums = reduce("add", mul(eachChannel(x, g), perChannel(dy, g)), [0, 1, 2]);
    return real(reshape(sums, attrs.filterShape));
  },
  DepthwiseConv2dNativeBackpropInput(
    { dy, filter },
    attrs: tf.DepthwiseConv2dNativeBackpropInputAttrs,
  ) {
    const g = geometry(attrs.inputShape, filter.shape, attrs, true);
    const windows = reduce("add", mul(perChannel(dy, g), filter), [6]);
    return real(sumWindows(reshape(windows, windowShape(g)), g));
  },
};
