import type { Wrapping } from "../../../core/acting/wrapping.js";
import { SpaceError, UsageError } from "../../../core/errors.js";
import { FrameStack } from "../../../core/transforms/frame-stack.js";
import { sameLayout } from "../../../core/transforms/leaves.js";
import { Normalizer } from "../../../core/transforms/normalizer.js";
import { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { VecEnv } from "../../vec-env.js";
import { recordWrapper } from "../env/record-wrappers.js";
import { rawView } from "./raw-view.js";
import { adoptNormalizer, canAdopt, transformLayersOf, vecLayersOf } from "./transform-layers.js";
import type { TransformLayers } from "./transform-layers.js";
import { VecFrameStack } from "./vec-frame-stack.js";
import { VecNormalize } from "./vec-normalize.js";

/** A wrapper has a `venv`. The VecEnv under all of them knows the wrappers of its envs. */
type Layer = { venv?: VecEnv; hidesLayers?: boolean; wrapping?: Wrapping };

/** Whose statistics each normaliser holds, so that a second model on an env leaves them alone. */
const OWNERS = new WeakMap<Normalizer, Preprocessing>();

/** What the wrappers of `env` do to its observations. It shares the env's live statistics. */
export function preprocessingOf(env: VecEnv): Preprocessing {
  const { normalize, stack, normalizesFrames, bare } = transformLayersOf(env);
  const rawSpace = bare.observationSpace;
  return new Preprocessing(rawSpace, {
    stack: stack && new FrameStack(rawSpace, stack.nStack, stack.stack.channelsOrder),
    normalizer: normalize?.normalizer,
    normalizesFrames,
  });
}

/** What else stands between a model and the bare envs of `env`. */
export function wrappingOf(env: VecEnv): Wrapping {
  const { venv, hidesLayers, wrapping } = env as Layer;
  if (!venv) return wrapping ?? [];
  const isRepeated = hidesLayers || env instanceof VecNormalize || env instanceof VecFrameStack;
  return [...(isRepeated ? [] : recordWrapper(env, venv)), ...wrappingOf(venv)];
}

/**
 * Makes `env` preprocess as a model does: adds the wrappers that it lacks, and gives its
 * VecNormalize the model's statistics. The model should keep both results.
 */
export function adaptEnv(
  env: VecEnv,
  wanted: Preprocessing,
): { env: VecEnv; preprocessing: Preprocessing } {
  if (wanted.isOwn) return adaptToOwn(env, wanted);
  const layers = transformLayersOf(env);
  const { normalizer } = wanted;
  if (layers.normalize?.normalizer.options.normObs && !normalizer?.options.normObs) {
    throw new UsageError(
      "The env has a VecNormalize, but the model learned from observations that were not " +
        "normalised and would misread these. Remove it, or give it { normObs: false }.",
    );
  }
  if (!normalizer && !wanted.stack) {
    const own = preprocessingOf(env);
    // A saved network is rebuilt from this space, so it must keep the model's shapes.
    return { env, preprocessing: sameLayout(own.outputSpace, wanted.outputSpace) ? own : wanted };
  }
  checkFits(layers, wanted);

  const isLive = normalizer && layers.normalize?.normalizer === normalizer;
  if (
    isLive &&
    (OWNERS.get(normalizer) ?? wanted) === wanted &&
    !!layers.stack === !!wanted.stack
  ) {
    OWNERS.set(normalizer, wanted);
    return { env, preprocessing: wanted };
  }

  const adapted = addWrappers(env, layers, wanted);
  const preprocessing = preprocessingOf(adapted);
  if (preprocessing.normalizer) OWNERS.set(preprocessing.normalizer, preprocessing);
  return { env: adapted, preprocessing };
}

/** A model with a normaliser of its own needs the env's own values, whatever else has scaled them. */
function adaptToOwn(given: VecEnv, wanted: Preprocessing): ReturnType<typeof adaptEnv> {
  const { stack, normalizer } = wanted;
  const isScaled = vecLayersOf(given).some((layer) => layer instanceof VecNormalize);
  if (stack ?? transformLayersOf(given).stack) checkFits(transformLayersOf(given), wanted);
  const raw = isScaled ? rawView(given) : given;
  const layers = transformLayersOf(raw);
  const rawSpace = layers.bare.observationSpace;
  const transforms = { stack, normalizer, normalizesFrames: true, isOwn: true };
  const isSame = !!stack || rawSpace.equals(wanted.rawSpace);
  return {
    env: addWrappers(raw, layers, new Preprocessing(wanted.rawSpace, { stack })),
    preprocessing: isSame ? wanted : new Preprocessing(rawSpace, transforms),
  };
}

function addWrappers(env: VecEnv, layers: TransformLayers, wanted: Preprocessing): VecEnv {
  const { stack, normalizer, normalizesFrames } = wanted;
  const withStack = (inner: VecEnv): VecEnv =>
    stack ? new VecFrameStack(inner, stack.nStack, { channelsOrder: stack.channelsOrder }) : inner;
  if (!normalizer) return layers.stack ? env : withStack(env);

  // How rewards are scaled, and whether to go on learning, is for the env's own VecNormalize to say.
  const { training, normReward, clipReward, gamma } = (layers.normalize?.normalizer ?? normalizer)
    .options;
  const copy = new Normalizer(normalizer.inputSpace, {
    ...normalizer.options,
    ...{ training, normReward, clipReward, gamma },
  });
  copy.setStatistics(normalizer.getStatistics());
  const withNormalize = (inner: VecEnv): VecEnv =>
    adopt(new VecNormalize(inner, { normObs: false }), copy);

  const { normalize } = layers;
  if (normalize && canAdopt(normalize, copy)) {
    const isInOrder = layers.stack
      ? layers.normalizesFrames === normalizesFrames
      : !stack || normalizesFrames;
    if (isInOrder) {
      adoptNormalizer(env, copy);
      return layers.stack ? env : withStack(env);
    }
  }
  if (layers.stack && !normalize && !normalizesFrames) return withNormalize(env);
  // A wrapper cannot be slipped in under another, so what the env's own ones do is undone first.
  const bare = rawView(env);
  return normalizesFrames ? withStack(withNormalize(bare)) : withNormalize(withStack(bare));
}

function adopt(wrapper: VecNormalize, normalizer: Normalizer): VecNormalize {
  wrapper.normalizer = normalizer;
  return wrapper;
}

function checkFits({ bare, stack }: TransformLayers, wanted: Preprocessing): void {
  if (!sameLayout(bare.observationSpace, wanted.rawSpace)) {
    throw new SpaceError(
      `The env's observations are from ${bare.observationSpace.toString()}, but the model was ` +
        `trained on ${wanted.rawSpace.toString()}, before normalising and stacking.`,
    );
  }
  if (stack && !wanted.stack?.matches(stack.stack)) {
    const describe = ({ nStack, channelsOrder }: FrameStack): string =>
      `${nStack} frames with channelsOrder ${JSON.stringify(channelsOrder)}`;
    throw new SpaceError(
      `The env stacks ${describe(stack.stack)}, but the model was trained on ` +
        `${wanted.stack ? describe(wanted.stack) : "single frames"}. Leave the VecFrameStack out: ` +
        `the model adds the one that it needs.`,
    );
  }
}
