import {
  OptionError,
  inspect,
  type LeafSpace,
  type Space,
  withoutUndefined,
} from "../../core/index.js";
import { BOOLEAN, FRACTION, POSITIVE, custom } from "../../core/options/index.js";
import { isImage } from "../../core/transforms/images.js";
import {
  NORMALIZE_DEFAULTS,
  Normalizer,
  checkHasEffect,
} from "../../core/transforms/normalizer.js";
import type { NormalizerOptions } from "../../core/transforms/normalizer.js";
import { Preprocessing } from "../../core/transforms/preprocessing.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { NetworkOptions } from "../../policies/architecture.js";
import { isEntities } from "../../core/spaces/entities.js";
import { readsAsBoard, readsAsImage } from "../../policies/extractors/image.js";
import type { Policy, Spaces } from "../../policies/policy.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { preprocessingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import { selectParameters } from "../parameters/parameter-store.js";

/** What the option `normalize` takes beside true and false. */
export type NormalizeSettings = NormalizerOptions & {
  /** Whether a Gaussian policy's −1 and 1 stand for the bounds of its actions. Default true. */
  normActions?: boolean;
};

/** The options that decide how a model normalises. */
interface Options {
  readonly normalize: boolean | NormalizeSettings;
  readonly frozenParameters: readonly string[];
  readonly policyKwargs: object;
  readonly gamma?: unknown;
}

export const normalizeOption = custom<boolean | NormalizeSettings>({
  description:
    "Scales observations, rewards and bounded actions for the network, so that their units do not matter.",
  default: true,
  savedDefault: false,
  anyOf: [
    BOOLEAN,
    {
      title:
        "an object with any of normObs, normReward, normActions and training (true or false), " +
        "clipObs, clipReward and epsilon (above 0), gamma (from 0 to 1) and normObsKeys (a list)",
      type: "object",
      properties: {
        normObs: BOOLEAN,
        normReward: BOOLEAN,
        normActions: BOOLEAN,
        training: BOOLEAN,
        clipObs: POSITIVE,
        clipReward: POSITIVE,
        epsilon: { type: "number", exclusiveMinimum: 0, default: null },
        gamma: FRACTION,
        normObsKeys: { type: "array", items: { type: "string" }, default: null },
      },
      additionalProperties: false,
    },
  ],
});

/** The settings that the weights do not depend on, so that they may change. */
const LIVE = ["training", "clipReward", "gamma"];

/**
 * What stands between `env` and a new model. `policy` is a name, or else the user's own network,
 * which may have said that it `readsRaw` observations.
 */
export function newPreprocessing(
  env: VecEnv,
  options: Options,
  policy: unknown,
  readsRaw: boolean,
): Preprocessing {
  const wrapped = preprocessingOf(env);
  if (!options.normalize) return wrapped;
  const given = settingsOf(options);
  const { rawSpace, stack } = wrapped;
  if (wrapped.normalizer) {
    checkLeftToWrapper(given);
    return wrapped;
  }
  checkHasEffect("normalize", given);
  const normObsKeys = given.normObsKeys ?? (readsRaw ? [] : scalableKeys(wrapped, options, policy));
  const normalizer = new Normalizer(rawSpace, {
    epsilon: null,
    ...given,
    normObs: given.normObs !== false && normObsKeys.length > 0,
    normObsKeys,
  });
  return new Preprocessing(rawSpace, { stack, normalizer, normalizesFrames: true, isOwn: true });
}

/** What a model's networks are built for. */
export function networkSpaces(
  preprocessing: Preprocessing,
  actionSpace: Space,
  { normalize }: Options,
): Spaces {
  const { outputSpace, normalizer } = preprocessing;
  return {
    observationSpace: outputSpace,
    actionSpace,
    normActions: normalize === true || (normalize && normalize.normActions !== false),
    normReward: normalizer?.options.epsilon === null && normalizer.options.normReward,
  };
}

/** Call it whenever a model's options are new. */
export function followOptions(
  { isOwn, normalizer }: Preprocessing,
  options: Options,
  { parameters }: Policy,
): void {
  if (!isOwn) return;
  const { training, clipReward, gamma } = NORMALIZE_DEFAULTS;
  const given = settingsOf(options);
  Object.assign(normalizer!.options, {
    training: given.training ?? training,
    clipReward: given.clipReward ?? clipReward,
    gamma: given.gamma ?? (typeof options.gamma === "number" ? options.gamma : gamma),
  });
  // A frozen first layer could not follow a change in the scale of its inputs.
  const frozen = selectParameters(parameters, options.frozenParameters);
  normalizer!.holdsObservations = frozen.has(parameters[0].name);
}

/** Refuses a change of `normalize` under which the weights would mean something else. */
export function checkSameUnits(
  { isOwn, normalizer }: Preprocessing,
  before: Options,
  after: Options,
): void {
  if (isDeepStrictEqual(before.normalize, after.normalize)) return;
  if (after.normalize && normalizer && !isOwn) checkLeftToWrapper(settingsOf(after));
  const fixed = ({ normalize }: Options): unknown => {
    const all = { ...NORMALIZE_DEFAULTS, epsilon: null, normActions: true };
    const entries = Object.entries({ ...all, ...defined(normalize) });
    return normalize && entries.filter(([name]) => !LIVE.includes(name));
  };
  if (isDeepStrictEqual(fixed(before), fixed(after))) return;
  throw new OptionError(
    `normalize cannot change from ${inspect(before.normalize)} to ${inspect(after.normalize)}: ` +
      `the weights would mean something else. Only its ${LIVE.join(", ")} can. Leave the rest ` +
      `as it is, or make a new model.`,
  );
}

/** The settings for the normaliser. */
function settingsOf({ normalize }: Options): NormalizerOptions {
  return defined({ ...defined(normalize), normActions: undefined });
}

function defined(settings: boolean | NormalizeSettings): NormalizeSettings {
  return typeof settings === "boolean" ? {} : withoutUndefined(settings);
}

/** Every Box but images, and whole numbers that a user's network may take for indices. */
function scalableKeys(
  { rawSpace: { leaves }, inputSpace }: Preprocessing,
  options: Options,
  policy: unknown,
): string[] {
  const {
    normalizeImages = true,
    extractor,
    channelsFirst,
  } = options.policyKwargs as Partial<NetworkOptions>;
  const isCustom = typeof policy !== "string" || extractor === "custom";
  const flattens = !isCustom && /^(Mlp|Linear)/.test(policy) && !extractor;
  const isScalable = (space: LeafSpace, leaf: number): boolean => {
    if (space.type !== "Box" || isEntities(space)) return false;
    if (settingsOf(options).epsilon) return !(isImage(space) && normalizeImages);
    if (isImage(space)) return false;
    if (isCustom) return !space.isWhole && space.shape.length < 3;
    // Statistics for each cell would make the same stone look different in each place.
    const isUnit = space.low.every((low, i) => low >= -1 && space.high[i] <= 1);
    const isCnn = !flattens && !policy.startsWith("MultiInput");
    if (isCnn && isUnit && readsAsBoard(space, extractor, channelsFirst)) return false;
    return flattens || !readsAsImage(inputSpace.leaves[leaf].space, normalizeImages);
  };
  return leaves.filter(({ space }, leaf) => isScalable(space, leaf)).map(({ path }) => path);
}

function checkLeftToWrapper(settings: NormalizerOptions): void {
  const [name] = Object.keys(settings);
  if (name === undefined) return;
  throw new OptionError(
    `normalize was given ${name}, but the model's env has a VecNormalize, which alone scales its ` +
      `observations and rewards. Give ${name} to that, or make a model without the wrapper.`,
  );
}
