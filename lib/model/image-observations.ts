import { SpaceError, type Box } from "../../core/index.js";
import type { NetworkOptions } from "../../policies/architecture.js";
import { readsAsBoard, readsAsImage } from "../../policies/extractors/image.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { adoptNormalizer, transformLayersOf } from "../../vec-env/wrappers/vec/transform-layers.js";

type ImageSettings = Pick<NetworkOptions, "normalizeImages" | "extractor" | "channelsFirst">;

/**
 * For a new model: sees that each image of `env` is scaled once, and that the policy reads it as an
 * image, in its own layout. A saved model is not asked, since its weights have settled how it reads.
 */
export function prepareImages(env: VecEnv, policy: unknown, policyKwargs: object): void {
  const { normalizeImages, extractor, channelsFirst } = policyKwargs as ImageSettings;
  const { normalize, bare } = transformLayersOf(env);
  // VecNormalize leaves images for the network to scale, which this one will not do.
  if (!normalizeImages && normalize?.normalizer.skipsImages) {
    adoptNormalizer(env, normalize.normalizer.withImages());
  }
  const isBuiltIn = typeof policy === "string" && extractor !== "custom";
  if (!isBuiltIn || (/^(Mlp|Linear)/.test(policy) && !extractor)) return;

  env.observationSpace.leaves.forEach(({ path, space: seen }, i) => {
    const { space: frame } = bare.observationSpace.leaves[i];
    if (frame.type !== "Box") return;
    let fault: string | undefined;
    const isBoard =
      !policy.startsWith("MultiInput") && readsAsBoard(seen, extractor, channelsFirst);
    if (readsAsImage(seen, normalizeImages) || (isBoard && frame.shape.length === 3))
      fault = layoutFault(frame, seen as Box, path, channelsFirst);
    else if (policy.startsWith("MultiInput") && looksLikePixels(frame)) {
      fault =
        `"${policy}" would flatten it. ${remedy(frame, normalizeImages)} If it is no image, use ` +
        `"${policy.replace("MultiInput", "Mlp")}", which flattens every part.`;
    }
    if (fault === undefined) return;
    throw new SpaceError(
      `The observation${path && `'s part "${path}"`} is ${frame.toString()}, which looks like an ` +
        `image, but ${fault}`,
    );
  });
}

/** Small boards and tables of features do not: a flat network suits them. */
function looksLikePixels({ shape, low, high }: Box): boolean {
  const [, side = 0] = [...shape].sort((a, b) => b - a);
  const hasPixelBounds = low[0] === 0 && (high[0] === 1 || high[0] === 255);
  return hasPixelBounds ? side >= 24 : side >= 32 && shape.length > 2;
}

/** `seen` is the frame after any stacking. A list of keys says of every image how it lies. */
function layoutFault(
  { shape }: Box,
  seen: Box,
  path: string,
  channelsFirst: ImageSettings["channelsFirst"],
): string | undefined {
  const isListed = typeof channelsFirst === "object";
  if (isListed ? channelsFirst.includes(path) : channelsFirst) {
    if (seen.shape[2] === shape[2]) return undefined;
    return `its frames are stacked side by side. Give VecFrameStack { channelsOrder: "first" }.`;
  }
  const [channels, height, width] = shape;
  if (isListed || Math.min(height, width) < Math.max(8, 2 * channels)) return undefined;
  return (
    `a CNN would read it sideways. Its channels seem to come first: transpose it to ` +
    `[${height}, ${width}, ${channels}], or set policyKwargs.channelsFirst.`
  );
}

function remedy(frame: Box, normalizeImages: boolean): string {
  if (frame.shape.length !== 3) {
    return "Give it the shape [height, width, channels], with one channel if it is grey.";
  }
  return readsAsImage(frame, normalizeImages)
    ? "Take it out of VecNormalize's normObsKeys, or set policyKwargs.normalizeImages to false."
    : "Give it as uint8 from 0 to 255 or, if all images are already scaled, set " +
        "policyKwargs.normalizeImages to false.";
}
