import type { ImageLayer, ImageShape } from "../layers.js";

/** The convolutional part of an extractor. A dense layer turns its last maps into features. */
export interface Encoder {
  /** The least height and width that it can read. */
  readonly smallestSide: number;
  readonly defaultFeatures: number;
  /** For `gain`, see `dense`. */
  build(name: string, image: ImageShape, gain?: number): ImageLayer;
}

/** Layers in a row, each built for the shape that the one before gives. */
export function chain(
  image: ImageShape,
  builders: readonly ((image: ImageShape) => ImageLayer)[],
): ImageLayer {
  const layers: ImageLayer[] = [];
  for (const build of builders) layers.push(build(layers.at(-1)?.outputShape ?? image));
  return {
    outputShape: layers.at(-1)!.outputShape,
    parameters: layers.flatMap((layer) => layer.parameters),
    apply: (weights, input) => layers.reduce((x, layer) => layer.apply(weights, x), input),
  };
}

export function relu(image: ImageShape): ImageLayer {
  return { outputShape: image, parameters: [], apply: (_weights, x) => x.relu() };
}
