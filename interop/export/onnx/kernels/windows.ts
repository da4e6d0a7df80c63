// ONNX has channels first; runtimes cancel the transposes between layers.
import type { tf } from "../../../../compiler/tf.js";
import { range } from "../../../../compiler/graph/layout.js";
import { geometry, type Attrs } from "../../../../compiler/trace/kernels/convolutions.js";
import { paddings, type Geometry } from "../../../../compiler/trace/kernels/windows.js";
import type { Name, OnnxBuilder } from "../onnx-builder.js";
import { fused } from "./products.js";
import { startsThenEnds } from "./shapes.js";
import type { Call, Translation, Translations } from "./translation.js";

export const channelsFirst = (g: OnnxBuilder, x: Name): Name => g.transpose(x, [0, 3, 1, 2]);
export const channelsLast = (g: OnnxBuilder, x: Name): Name => g.transpose(x, [0, 2, 3, 1]);

export function sliding(w: Geometry): Record<"kernel_shape" | "strides" | "pads", number[]> {
  return {
    kernel_shape: [w.filterHeight, w.filterWidth],
    strides: [w.strideHeight, w.strideWidth],
    pads: startsThenEnds(paddings(w).slice(1, 3)),
  };
}

/** Given a number as its padding, TF.js counts the columns by the window's height, and may stop short. */
export function withoutExtraColumns(g: OnnxBuilder, y: Name, w: Geometry): Name {
  const [left, right] = paddings(w)[2];
  const hasExtra = w.outWidth * w.strideWidth + w.effectiveFilterWidth <= left + w.inWidth + right;
  return hasExtra ? g.slice(y, 2, 0, w.outWidth) : y;
}

const dilationsOf = (w: Geometry): number[] => [w.dilationHeight, w.dilationWidth];

/** `[out, in / group, height, width]`. A depthwise filter has a group for each channel. */
function weightsOf(g: OnnxBuilder, filter: Name, w: Geometry, group: number): Name {
  const shape = [w.filterHeight, w.filterWidth, w.inChannels / group, w.outChannels];
  return g.transpose(g.reshape(filter, shape), [3, 2, 0, 1]);
}

function convolution(isDepthwise: boolean): Translation {
  return (g, { inputs, attrs, shapes }: Call<Attrs>) => {
    const w = geometry(shapes.x, shapes.filter, attrs, isDepthwise);
    const group = isDepthwise ? w.inChannels : 1;
    const operands = [channelsFirst(g, inputs.x), weightsOf(g, inputs.filter, w, group)];
    const attributes = { ...sliding(w), dilations: dilationsOf(w), group };
    return withoutExtraColumns(g, channelsLast(g, g.op("Conv", operands, attributes)), w);
  };
}

/** Sums each position of `dy`, times the filter, into the pixels of its window. */
export function spread(g: OnnxBuilder, dy: Name, filter: Name, w: Geometry, group: number): Name {
  const operands = [channelsFirst(g, dy), weightsOf(g, filter, w, group)];
  const attributes = { strides: sliding(w).strides, dilations: dilationsOf(w), group };
  const covered = channelsLast(g, g.op("ConvTranspose", operands, attributes));
  // The windows may reach past the image, or stop short of its end.
  const { top, left } = w.padInfo;
  const padded = g.op("Pad", [
    covered,
    g.ints([0, 0, 0, 0, 0, top + w.inHeight, left + w.inWidth, 0]),
  ]);
  return g.slice(g.slice(padded, 1, top, top + w.inHeight), 2, left, left + w.inWidth);
}

function inputGradient(isDepthwise: boolean): Translation {
  return (g, { inputs, attrs, shapes }: Call<tf.Conv2DBackpropInputAttrs>) => {
    const w = geometry(attrs.inputShape, shapes.filter, attrs, isDepthwise);
    return spread(g, inputs.dy, inputs.filter, w, isDepthwise ? w.inChannels : 1);
  };
}

/** A convolution of the images by `dy`, with the batch as its channels. */
function filterGradient(isDepthwise: boolean): Translation {
  return (g, { inputs, attrs, shapes }: Call<tf.Conv2DBackpropFilterAttrs>) => {
    const w = geometry(shapes.x, attrs.filterShape, attrs, isDepthwise);
    const { strides, pads } = sliding(w);
    const operands = [inputs.x, inputs.dy].map((images) => g.transpose(images, [3, 0, 1, 2]));
    const sums = g.op("Conv", operands, { strides: dilationsOf(w), dilations: strides, pads });
    const taps = g.transpose(sums, [2, 3, 0, 1]);
    const filter = g.slice(g.slice(taps, 0, 0, w.filterHeight), 1, 0, w.filterWidth);
    if (!isDepthwise) return filter;
    // Of all pairs of channels, a depthwise filter has those of each channel with itself.
    const [height, width, channels, multiplier] = attrs.filterShape;
    const pairs = g.reshape(filter, [height, width, channels * channels, multiplier]);
    const own = range(channels).map((channel) => channel * (channels + 1));
    return g.op("Gather", [pairs, g.ints(own)], { axis: 2 });
  };
}

export const WINDOWS: Translations = {
  Conv2D: convolution(false),
  FusedConv2D: fused(convolution(false)),
  Conv2DBackpropInput: inputGradient(false),
  Conv2DBackpropFilter: filterGradient(false),
  DepthwiseConv2dNative: convolution(true),
  FusedDepthwiseConv2D: fused(convolution(true)),
  DepthwiseConv2dNativeBackpropInput: inputGradient(true),
  DepthwiseConv2dNativeBackpropFilter: filterGradient(true),
};
