import { SpaceError, sizeOf, type Box, type LeafSpace } from "../../core/index.js";
import { isEntities } from "../../core/spaces/entities.js";
import { isImage } from "../../core/transforms/images.js";
import { mlp, type ImageShape } from "../layers.js";
import type { Layer } from "../parameters.js";
import { attentionCnn } from "./attention-cnn.js";
import { boardCnn } from "./board-cnn.js";
import type { Encoder } from "./encoder.js";
import { encodeLeaf } from "./extractor.js";
import { natureCnn } from "./nature-cnn.js";
import { residualCnn } from "./residual-cnn.js";

export const ENCODERS = {
  nature: natureCnn,
  residual: residualCnn,
  attention: attentionCnn,
  board: boardCnn,
} satisfies Record<string, Encoder>;

const LARGEST_BOARD = 32;

export type EncoderName = keyof typeof ENCODERS;

export interface ImageOptions {
  /** Begins the names of the parameters. */
  name: string;
  /** Null is "board" for a board, and otherwise "nature". */
  encoder: EncoderName | null;
  /** Null takes the encoder's own. */
  featuresDim: number | null;
  normalizeImages: boolean;
  /** For all images, or for those at these paths. */
  channelsFirst?: boolean | readonly string[];
  layerNorm: boolean;
  /** See `dense`. */
  gain?: number;
}

/** Without `normalizeImages` the values are taken as they are, so any three axes will do. */
export function readsAsImage(space: LeafSpace, normalizeImages: boolean): space is Box {
  return normalizeImages ? isImage(space) : space.type === "Box" && space.shape.length === 3;
}

/** Whether a CNN that reads the whole observation takes it for the board of a game. */
export function readsAsBoard(
  space: LeafSpace,
  encoder: string | null | undefined,
  channelsFirst: ImageOptions["channelsFirst"],
): boolean {
  if (space.type !== "Box" || isEntities(space) || ![2, 3].includes(space.shape.length))
    return false;
  const sides = channelsFirst === true ? space.shape.slice(-2) : space.shape.slice(0, 2);
  return encoder ? encoder === "board" : Math.max(...sides) <= LARGEST_BOARD;
}

/** From one leaf, `[batch, pixels]`, through an encoder and a dense layer. */
export function imageLayer(space: Box, options: ImageOptions): Layer {
  const { name, layerNorm, gain } = options;
  const encoderName = options.encoder ?? "nature";
  const encoder = ENCODERS[encoderName];
  const hasChannels = space.shape.length === 3;
  const given = (hasChannels ? space.shape : [...space.shape, 1]) as ImageShape;
  const isFirst = hasChannels && options.channelsFirst === true;
  const image: ImageShape = isFirst ? [given[1], given[2], given[0]] : given;
  checkSize(image, encoderName);
  const pixels = encodeLeaf(space, options.normalizeImages);
  const maps = encoder.build(name, image, gain);
  const size = sizeOf(maps.outputShape);
  const widths = [options.featuresDim ?? encoder.defaultFeatures];
  const linear = mlp(`${name}.linear`, size, { widths, activation: "relu", layerNorm, gain });
  return {
    outputSize: linear.outputSize,
    parameters: [...maps.parameters, ...linear.parameters],
    apply(weights, leaf) {
      const laidOut = pixels.apply(weights, leaf).reshape([-1, ...given]);
      const images = isFirst ? laidOut.transpose([0, 2, 3, 1]) : laidOut;
      return linear.apply(weights, maps.apply(weights, images).reshape([-1, size]));
    },
  };
}

function checkSize([height, width, channels]: ImageShape, encoder: EncoderName): void {
  const least = ENCODERS[encoder].smallestSide;
  if (Math.min(height, width) >= least) return;
  const advice =
    channels >= least && height < width
      ? `Its channels seem to come first: transpose it to [${width}, ${channels}, ${height}], ` +
        `or set policyKwargs.channelsFirst.`
      : `Enlarge it, or set policyKwargs.extractor to "residual", which reads any size.`;
  throw new SpaceError(
    `An image of [height, width, channels] = [${height}, ${width}, ${channels}] is too small for ` +
      `the "${encoder}" CNN, which needs at least ${least}×${least} pixels. ${advice}`,
  );
}
