import { SpaceError } from "../../core/errors.js";
import type { Box, Leaf, LeafSpace } from "../../core/spaces/index.js";
import type { NetworkOptions } from "../../policies/architecture.js";
import { readsAsImage } from "../../policies/extractors/image.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { adoptNormalizer, transformLayersOf } from "../../vec-env/wrappers/vec/transform-layers.js";

type ImageSettings = Pick<NetworkOptions, "normalizeImages" | "extractor">;

/**
 * For a new model: sees that each image of `env` is scaled once, and that the policy reads it as an
 * image, in its own layout. A saved model is not asked, since its weights have settled how it reads.
 */
export function prepareImages(env: VecEnv, policy: unknown, policyKwargs: object): void {
  const { normalizeImages, extractor } = policyKwargs as ImageSettings;
  const { normalize, bare } = transformLayersOf(env);
  // VecNormalize leaves images for the network to scale, which this one will not do.
  if (!normalizeImages && normalize?.normalizer.skipsImages) {
    adoptNormalizer(env, normalize.normalizer.withImages());
  }
  const isBuiltIn = typeof policy === "string" && extractor !== "custom";
  if (!isBuiltIn || (policy.startsWith("Mlp") && !extractor)) return;

  env.observationSpace.leaves.forEach(({ space: seen }, i) => {
    const frame = bare.observationSpace.leaves[i];
    if (frame.space.type !== "Box") return;
    const isConvolved = readsAsImage(seen, normalizeImages);
    // The Nature CNN refuses such an image by its size, but the residual one would read it sideways.
    if (isConvolved && hasChannelsFirst(frame.space))
      throw misread(frame, transposing(frame.space));
    if (isConvolved || !policy.startsWith("MultiInput") || !looksLikePixels(frame.space)) return;
    throw misread(
      frame,
      `"${policy}" would flatten it. ${remedy(frame.space, normalizeImages)} If it is no image, ` +
        `use "${policy.replace("MultiInput", "Mlp")}", which flattens every part.`,
    );
  });
}

/** Small boards and tables of features do not: a flat network suits them. */
function looksLikePixels({ shape, low, high }: Box): boolean {
  const [, side = 0] = [...shape].sort((a, b) => b - a);
  const hasPixelBounds = low[0] === 0 && (high[0] === 1 || high[0] === 255);
  return hasPixelBounds ? side >= 24 : side >= 32 && shape.length > 2;
}

function hasChannelsFirst({ shape }: LeafSpace): boolean {
  return shape.length === 3 && Math.min(shape[1], shape[2]) >= Math.max(8, 2 * shape[0]);
}

function transposing({ shape: [channels, height, width] }: LeafSpace): string {
  return `Its channels seem to come first: transpose it to [${height}, ${width}, ${channels}].`;
}

function remedy(space: Box, normalizeImages: boolean): string {
  if (space.shape.length !== 3) {
    return "Give it the shape [height, width, channels], with one channel if it is grey.";
  }
  if (hasChannelsFirst(space)) return transposing(space);
  return readsAsImage(space, normalizeImages)
    ? "Take it out of VecNormalize's normObsKeys, or set policyKwargs.normalizeImages to false."
    : "Give it as uint8 from 0 to 255 or, if all images are already scaled, set " +
        "policyKwargs.normalizeImages to false.";
}

function misread({ path, space }: Leaf, advice: string): SpaceError {
  return new SpaceError(
    `The observation${path && `'s part "${path}"`} is ${space.toString()}, which looks like an ` +
      `image, but not one that a CNN can read. ${advice}`,
  );
}
