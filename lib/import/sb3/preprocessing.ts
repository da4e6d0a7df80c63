import type { Space } from "../../../core/spaces/index.js";
import { FrameStack } from "../../../core/transforms/frame-stack.js";
import { withLeaves } from "../../../core/transforms/leaves.js";
import { Normalizer } from "../../../core/transforms/normalizer.js";
import type { NormalizeOptions } from "../../../core/transforms/normalizer.js";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { Moments } from "../../../core/transforms/running-mean-std.js";
import { FormatError, readingPart } from "../../storage/format.js";
import { numberOf, numbersOf } from "../python/numpy.js";
import { readPickle } from "../python/pickle.js";
import { toPlain } from "../python/plain.js";
import { entriesOf, isCallOf, unexpected } from "../python/values.js";
import { inCamelCase } from "./arguments.js";
import { reshaped } from "./observations.js";
import type { ObservationLayout } from "./observations.js";
import { readSpace } from "./spaces.js";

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

/**
 * The frame stack and the normaliser that stood before the model. SB3 saves neither with it, but
 * the statistics of single frames show that there was a stack, and how deep.
 */
export function importPreprocessing(
  layout: ObservationLayout,
  pickle: Uint8Array | undefined,
  frameStack: number | undefined,
): Preprocessing {
  const saved = pickle && readingPart("the VecNormalize file", () => readNormalizer(pickle));
  const framesInStack = saved ? depthOver(saved.space, layout.space) : 1;
  const nStack = frameStack ?? framesInStack;
  if (framesInStack > 1 && nStack !== framesInStack) {
    throw new FormatError(
      `its VecNormalize file shows a stack of ${framesInStack} frames, not of ${nStack}.`,
    );
  }
  const rawSpace = nStack > 1 ? frameOf(layout.space, nStack) : layout.space;
  const stack = nStack > 1 ? new FrameStack(rawSpace, nStack) : undefined;
  if (!saved) return new Preprocessing(rawSpace, { stack });

  const normalizesFrames = framesInStack > 1;
  const normalized = stack && !normalizesFrames ? stack.stackedSpace : rawSpace;
  const normalizer = new Normalizer(normalized, saved.options);
  const observations = normalized.leaves.map(({ path }, leaf) => {
    const moments = saved.observations.get(path);
    if (!moments) return null;
    const [mean, variance] = [moments.mean, moments.var].map((v) => layout.reorder(leaf, v));
    return { ...moments, mean, var: variance };
  });
  normalizer.setStatistics({ observations, returns: saved.returns });
  return new Preprocessing(rawSpace, { stack, normalizer, normalizesFrames });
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
  const normObsKeys = isDict && options.normObs ? [...observations.keys()] : null;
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

function frameOf(stacked: Space, nStack: number): Space {
  const frames = stacked.leaves.map(({ space }) => {
    const shape = [...space.shape.slice(0, -1), (space.shape.at(-1) ?? 1) / nStack];
    if (space.type === "Box" && Number.isInteger(shape.at(-1))) return reshaped(space, shape);
    throw new FormatError(
      `it observes ${space.toString()}, which is no stack of ${nStack} frames.`,
    );
  });
  return withLeaves(stacked, frames);
}
