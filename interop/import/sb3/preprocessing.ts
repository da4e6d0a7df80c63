import { FormatError, readingPart } from "../../../core/file-format.js";
import type { Box, LeafSpace, Space } from "../../../core/spaces/index.js";
import { Normalizer, type NormalizeOptions } from "../../../core/transforms/normalizer.js";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { Moments } from "../../../core/transforms/running-mean-std.js";
import { numberOf, numbersOf } from "../../../host/python/numpy.js";
import { readPickle } from "../python/pickle.js";
import { toPlain } from "../python/plain.js";
import { entriesOf, isCallOf, unexpected } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";
import { inCamelCase } from "./arguments.js";
import { wasTransposedView } from "./last-observation.js";
import { ObservationLayout, type ImageHandling } from "./observations.js";
import { readSpace, type PythonSpace } from "./spaces.js";

const SETTINGS = [
  "training",
  "norm_obs",
  "norm_reward",
  "clip_obs",
  "clip_reward",
  "gamma",
  "epsilon",
];

/** What `VecNormalize.save` wrote. */
interface SavedNormalizer {
  readonly space: Space;
  readonly options: NormalizeOptions;
  /** By the path of each leaf that is normalised. */
  readonly observations: ReadonlyMap<string, Moments>;
  readonly returns: Moments;
}

/** What SB3 does not save in a model's zip. */
export interface EnvSetup {
  /** The bytes of a VecNormalize's pickle; false if the user says that there is none. */
  readonly vecNormalize: Uint8Array | false | undefined;
  readonly frameStack: number | undefined;
  readonly channelsOrder: "first" | "last" | undefined;
  /** What the user's env observes, if there is one. */
  readonly envSpace: Space | undefined;
}

/**
 * What stood between the env and the model. SB3 saves none of it with the model, but the
 * statistics of single frames show that there was a stack, and how deep.
 */
export function importPreprocessing(
  archive: Sb3Archive,
  observed: PythonSpace,
  images: ImageHandling,
  { vecNormalize: pickle, frameStack, channelsOrder, envSpace }: EnvSetup,
): { layout: ObservationLayout; preprocessing: Preprocessing } {
  const saved = pickle
    ? readingPart("the VecNormalize file", () => readNormalizer(pickle))
    : undefined;
  const framesInStack = saved ? depthOver(saved.space, observed.space) : 1;
  const nStack = frameStack ?? framesInStack;
  if (framesInStack > 1 && nStack !== framesInStack) {
    throw new FormatError(
      `its VecNormalize file shows a stack of ${framesInStack} frames, not of ${nStack}.`,
    );
  }
  const layout = new ObservationLayout(observed, images, nStack, (path) => ({
    inEnv: leafOf(envSpace, path)?.shape,
    channelsOrder,
    wasView:
      leafOf(observed.space, path)!.shape.length === 3
        ? wasTransposedView(archive, path)
        : undefined,
    inNormalizer: leafOf(saved?.space, path)?.shape,
    isNormalizedImage: !!saved && isNormalizedImage(saved, path),
  }));
  const { frameSpace, stack } = layout;
  if (!saved) return { layout, preprocessing: new Preprocessing(frameSpace, { stack }) };

  const normalizesFrames = framesInStack > 1;
  const normalized = stack && !normalizesFrames ? stack.stackedSpace : frameSpace;
  const normalizer = new Normalizer(normalized, saved.options);
  const observations = saved.space.leaves.map(({ path, space: { shape } }, leaf) => {
    const moments = saved.observations.get(path);
    if (!moments) return null;
    const [mean, variance] = [moments.mean, moments.var].map((v) => layout.reorder(leaf, v, shape));
    return { ...moments, mean, var: variance };
  });
  normalizer.setStatistics({ observations, returns: saved.returns });
  const transforms = { stack, normalizer, normalizesFrames };
  return { layout, preprocessing: new Preprocessing(frameSpace, transforms) };
}

function leafOf(space: Space | undefined, path: string): LeafSpace | undefined {
  return space?.leaves.find((leaf) => leaf.path === path)?.space;
}

/** SB3 gives an image that it normalises the bounds of its clipping. */
function isNormalizedImage(
  { space, observations, options }: SavedNormalizer,
  path: string,
): boolean {
  const box = leafOf(space, path) as Box;
  const clip = Math.fround(options.clipObs!);
  return observations.has(path) && box.shape.length === 3 && box.high?.[0] === clip;
}

function readNormalizer(pickle: Uint8Array): SavedNormalizer {
  const root = readPickle(pickle);
  if (!isCallOf(root, "VecNormalize")) throw unexpected(root, "a VecNormalize");
  const attributes = entriesOf(root);
  const { space } = readSpace(attributes.get("observation_space"));
  const settings = SETTINGS.map((name) => [name, toPlain(attributes.get(name))] as const);
  const options: NormalizeOptions = inCamelCase(Object.fromEntries(settings));

  const isDict = space.type === "Dict";
  const kept = attributes.get("obs_rms");
  const byPath = !options.normObs ? [] : isDict ? entriesOf(kept) : [["", kept]];
  const sizes = new Map<unknown, number>(space.leaves.map((leaf) => [leaf.path, leaf.space.size]));
  const observations = new Map(
    Array.from(byPath, ([path, moments]) => {
      if (!sizes.has(path)) throw unexpected(path, "a key of the observations");
      return [path as string, readMoments(moments, sizes.get(path)!)];
    }),
  );
  // Our default would leave out an image.
  const needsKeys = isDict || space.leaves[0].space.shape.length === 3;
  const normObsKeys = needsKeys && options.normObs ? [...observations.keys()] : null;
  const returns = readMoments(attributes.get("ret_rms"), 1);
  return { space, options: { ...options, normObsKeys }, observations, returns };
}

function readMoments(pickled: unknown, size: number): Moments {
  const attributes = entriesOf(pickled);
  const [mean, variance] = ["mean", "var"].map((name) =>
    Float64Array.from(numbersOf(attributes.get(name), size)),
  );
  return { mean, var: variance, count: numberOf(attributes.get("count")) };
}

/** How many observations of `frame` make one of `stacked`. */
function depthOver(frame: Space, stacked: Space): number {
  const depths = new Set(
    stacked.leaves.map(({ path, space }, i) => {
      const leaf = frame.leaves.at(i);
      return leaf?.path === path ? space.size / leaf.space.size : NaN;
    }),
  );
  const [depth] = depths;
  if (
    depths.size === 1 &&
    Number.isInteger(depth) &&
    frame.leaves.length === stacked.leaves.length
  ) {
    return depth;
  }
  throw new FormatError(
    `the VecNormalize file is for ${frame.toString()}, but the model observes ` +
      `${stacked.toString()}. Give the file that was saved with this model.`,
  );
}
