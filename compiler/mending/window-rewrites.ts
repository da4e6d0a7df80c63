// TF.js's gradients of convolutions and pooling know of no dilation and no rounding mode.
import { tf } from "../tf.js";
import { range } from "../graph/layout.js";
import { geometry } from "../trace/kernels/convolutions.js";
import { geometry as poolGeometry } from "../trace/kernels/pooling.js";
import { paddings, type Geometry } from "../trace/kernels/windows.js";
import { runKernel, type Inputs, type Rewrite, type Rewrites } from "./rewrite.js";

/** The same windows, with their rounding stated as padding. */
function unrounded(kernel: string, inputs: Inputs, attrs: object, g: Geometry): tf.Tensor {
  const padding = { pad: paddings(g), dimRoundingMode: undefined };
  return runKernel(kernel, inputs, { ...attrs, ...padding }).slice(0, g.outShape);
}

function convolution(kernel: string, isDepthwise: boolean): Rewrite {
  return ({ x, filter }: Inputs, attrs: tf.Conv2DAttrs) => {
    const isDilated = [attrs.dilations].flat().some((by) => by > 1);
    if (!isDilated && !attrs.dimRoundingMode) return undefined;
    if (attrs.dataFormat === "NCHW") {
      const operands = { x: x.transpose([0, 2, 3, 1]), filter };
      const pad = Array.isArray(attrs.pad)
        ? [0, 2, 3, 1].map((axis) => (attrs.pad as number[][])[axis])
        : attrs.pad;
      return runKernel(kernel, operands, { ...attrs, pad, dataFormat: "NHWC" }).transpose([
        0, 3, 1, 2,
      ]);
    }
    const g = geometry(x.shape, filter.shape, attrs, isDepthwise);
    if (!isDilated) return unrounded(kernel, { x, filter }, attrs, g);

    // Each tap of the filter is a 1×1 convolution of the shifted image. Dilation allows no stride.
    const padded = x.pad(paddings(g) as [number, number][]);
    const plain = { strides: 1, pad: "valid", dataFormat: "NHWC", dilations: [1, 1] };
    const tap = (row: number, column: number): tf.Tensor => {
      const corner = [0, row * g.dilationHeight, column * g.dilationWidth, 0];
      const shifted = padded.slice(corner, [-1, g.outHeight, g.outWidth, -1]);
      return runKernel(kernel, { x: shifted, filter: filter.slice([row, column], [1, 1]) }, plain);
    };
    return tf.addN(
      range(g.filterHeight).flatMap((row) =>
        range(g.filterWidth).map((column) => tap(row, column)),
      ),
    );
  };
}

function pooling(kernel: string): Rewrite {
  return ({ x }: Inputs, attrs: tf.MaxPoolAttrs) =>
    attrs.dimRoundingMode && unrounded(kernel, { x }, attrs, poolGeometry(x, attrs));
}

export const WINDOW_REWRITES: Rewrites = {
  Conv2D: convolution("Conv2D", false),
  DepthwiseConv2dNative: convolution("DepthwiseConv2dNative", true),
  MaxPool: pooling("MaxPool"),
  AvgPool: pooling("AvgPool"),
};
