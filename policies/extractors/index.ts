import { SpaceError, type Box, type Space } from "../../core/index.js";
import type { Layer } from "../parameters.js";
import { tf } from "../../compiler/tf.js";
import { encodeLeaf, type Extractor } from "./extractor.js";
import { ENCODERS, imageLayer, readsAsBoard, readsAsImage, type ImageOptions } from "./image.js";
import { isEntities } from "../../core/spaces/entities.js";
import { entitiesLayer, type EntityOptions } from "./entities.js";

export { ENCODERS } from "./image.js";
export type { EncoderName } from "./image.js";

/** "mlp" flattens everything, "cnn" reads one image, and "multiInput" does either for each leaf. */
export type ExtractorKind = "mlp" | "cnn" | "multiInput";

type Options = ImageOptions & EntityOptions;

/** SB3's `cnn_output_dim`. */
const FEATURES_PER_IMAGE = 256;

export function createExtractor(kind: ExtractorKind, space: Space, options: Options): Extractor {
  const { channelsFirst, normalizeImages } = options;
  for (const key of typeof channelsFirst === "object" ? channelsFirst : []) {
    const leaf = space.leaves.find(({ path }) => path === key && key !== "");
    if (leaf && readsAsImage(leaf.space, normalizeImages)) continue;
    throw new SpaceError(
      `policyKwargs.channelsFirst names "${key}", which is no image in ${space.toString()}. ` +
        `Give the keys of images, or true for all.`,
    );
  }
  if (kind === "cnn") return cnnExtractor(space, options);
  return leafwiseExtractor(space, options, kind === "multiInput");
}

/** What suits a space where no policy's name says: a CNN if all of its images are large enough. */
export function kindFor({ leaves }: Space, normalizeImages: boolean): ExtractorKind {
  const images = leaves.filter(({ space }) => readsAsImage(space, normalizeImages));
  const sides = images.flatMap(({ space }) => space.shape.slice(0, 2));
  if (images.length === 0 || Math.min(...sides) < ENCODERS.nature.smallestSide) return "mlp";
  return leaves[0].path === "" ? "cnn" : "multiInput";
}

function cnnExtractor(space: Space, options: ImageOptions): Extractor {
  const [{ path, space: leaf }] = space.leaves;
  if (path === "" && readsAsBoard(leaf, options.encoder, options.channelsFirst)) {
    return sideBySide([imageLayer(leaf as Box, { ...options, encoder: "board" })]);
  }
  if (path === "" && readsAsImage(leaf, options.normalizeImages)) {
    return sideBySide([imageLayer(leaf, options)]);
  }
  const advice =
    path !== ""
      ? `For images inside a Dict or a Tuple, use "MultiInputPolicy".`
      : readsAsImage(leaf, false)
        ? `If its values are already scaled, set policyKwargs.normalizeImages to false.`
        : `Give a grey image one channel; for anything else, use "MlpPolicy".`;
  throw new SpaceError(
    `A CNN was given the observation space ${space.toString()} but needs an image: a uint8 Box ` +
      `from 0 to 255, of shape [height, width, channels]. It also takes a board of up to 32×32. ${advice}`,
  );
}

function leafwiseExtractor(space: Space, options: Options, readsImages: boolean): Extractor {
  const { normalizeImages } = options;
  const featuresDim = options.featuresDim ?? FEATURES_PER_IMAGE;
  const firsts = typeof options.channelsFirst === "object" ? options.channelsFirst : undefined;
  const layers = space.leaves.map(({ path, space: leaf }) => {
    if (isEntities(leaf)) {
      return entitiesLayer(leaf, { ...options, name: `${options.name}.entities.${path || "all"}` });
    }
    if (!readsImages || !readsAsImage(leaf, normalizeImages))
      return encodeLeaf(leaf, normalizeImages);
    const name = path === "" ? options.name : `${options.name}.extractors.${path}`;
    const channelsFirst = firsts ? firsts.includes(path) : options.channelsFirst;
    return imageLayer(leaf, { ...options, name, featuresDim, channelsFirst });
  });
  return sideBySide(layers);
}

/** One layer for each leaf, with their features end to end. */
function sideBySide(layers: readonly Layer[]): Extractor {
  return {
    outputSize: layers.reduce((size, layer) => size + layer.outputSize, 0),
    parameters: layers.flatMap((layer) => layer.parameters),
    apply: (weights, leaves) =>
      tf.concat(
        layers.map((layer, i) => layer.apply(weights, leaves[i])),
        1,
      ),
  };
}
