import { isTapped, tapped, type LayerUse } from "../taps.js";
import type { tf } from "../../compiler/tf.js";

/** What we read from TF.js's dense and convolution layers, which keep these fields private. */
interface AffineLayer {
  activation: { apply(x: tf.Tensor): tf.Tensor };
  useBias: boolean;
  kernelSize: number[];
  strides: number[];
  dilationRate: number[];
  padding: string;
  dataFormat: string;
  getClassName(): string;
  call(x: tf.Tensor, options: object): tf.Tensor;
}

const NO_ACTIVATION = {
  getClassName: (): string => "linear",
  apply: (x: tf.Tensor): tf.Tensor => x,
};

/** While a tap is active: stands in for a dense or convolution layer, so that the tap sees it. */
export function tappedCall(
  given: tf.layers.Layer,
  name: string,
): ((x: tf.Tensor) => tf.Tensor) | undefined {
  const layer = given as unknown as AffineLayer;
  if (!isTapped() || !layer.useBias) return undefined;
  const window = layer.getClassName() === "Conv2D" ? squareWindow(layer) : undefined;
  if (!window && layer.getClassName() !== "Dense") return undefined;

  const linear = Object.create(layer) as AffineLayer;
  linear.activation = NO_ACTIVATION;
  const computeSums = layer.call.bind(linear);
  const parameters = [`${name}.kernel`, `${name}.bias`] as const;
  return (input) =>
    layer.activation.apply(tapped({ name, parameters, input, window }, computeSums(input, {})));
}

/** Nothing, for a convolution that a `LayerUse` cannot describe. */
function squareWindow(layer: AffineLayer): LayerUse["window"] {
  const { kernelSize, strides, dilationRate, padding, dataFormat } = layer;
  const isPlain =
    [kernelSize, strides].every(([height, width]) => height === width) &&
    dilationRate.every((rate) => rate === 1) &&
    dataFormat === "channelsLast";
  return isPlain && (padding === "valid" || padding === "same")
    ? { size: kernelSize[0], stride: strides[0], padding }
    : undefined;
}
