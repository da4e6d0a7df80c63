import { UsageError } from "../../../core/errors.js";
import { isImage } from "../../../core/transforms/images.js";
import { sameLayout } from "../../../core/transforms/leaves.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { VecEnv } from "../../vec-env.js";
import type { VecEnvWrapper } from "./vec-env-wrapper.js";
import { VecFrameStack } from "./vec-frame-stack.js";
import { VecNormalize } from "./vec-normalize.js";
import { VecObservationWrapper } from "./vec-observation-wrapper.js";

/** The wrappers of a VecEnv whose work a model can repeat by itself. */
export interface TransformLayers {
  normalize: VecNormalize | undefined;
  stack: VecFrameStack | undefined;
  /** Whether the stack is around the normaliser. */
  normalizesFrames: boolean;
  /** What is under both. */
  bare: VecEnv;
}

/** A VecEnv and everything under it, outermost first. */
export function vecLayersOf(env: VecEnv): VecEnv[] {
  const { venv, hidesLayers } = env as Partial<VecEnvWrapper> & { hidesLayers?: boolean };
  return venv && !hidesLayers ? [env, ...vecLayersOf(venv)] : [env];
}

/**
 * Finds the VecNormalize and the VecFrameStack of `env`. A user's wrapper that changes
 * observations counts as part of the env, with all that is under it.
 */
export function transformLayersOf(env: VecEnv): TransformLayers {
  const layers = vecLayersOf(env);
  const end = layers.findIndex((layer, i) => i === layers.length - 1 || changesObservations(layer));
  if (
    layers
      .slice(end)
      .some((layer) => layer instanceof VecNormalize && layer.normalizer.options.normObs)
  ) {
    const { name } = layers[end].constructor;
    throw new UsageError(
      `${name} changes observations that VecNormalize has normalised, so a saved model could not ` +
        `repeat the normalising. Put VecNormalize around ${name}, not inside it.`,
    );
  }

  const found = layers.slice(0, end).filter(isTransform);
  const normalizers = found.filter((layer) => layer instanceof VecNormalize);
  const stacks = found.filter((layer) => layer instanceof VecFrameStack);
  if (normalizers.length > 1 || stacks.length > 1) {
    throw new UsageError(
      `The env has the wrappers ${found.map((layer) => layer.constructor.name).join(" around ")}, ` +
        `but a model keeps one VecNormalize and one VecFrameStack. Remove the second.`,
    );
  }
  return {
    normalize: normalizers[0],
    stack: stacks[0],
    normalizesFrames: found.length === 2 && found[0] === stacks[0],
    bare: found.at(-1)?.venv ?? env,
  };
}

/** Whether two normalisers give the same space, apart from whether images stay as they are. */
export function canAdopt({ normalizer: own }: VecNormalize, other: Normalizer): boolean {
  if (!sameLayout(own.inputSpace, other.inputSpace)) return false;
  return other.outputSpace.leaves.every(
    ({ space }, i) =>
      space.equals(own.outputSpace.leaves[i].space) ||
      (isImage(own.inputSpace.leaves[i].space) && (!!other.leafRms[i] || isImage(space))),
  );
}

/** Puts `normalizer` into the VecNormalize of `env`. The wrappers around that follow its space. */
export function adoptNormalizer(env: VecEnv, normalizer: Normalizer): void {
  const normalize = transformLayersOf(env).normalize!;
  const keepsSpace = normalize.observationSpace.equals(normalizer.outputSpace);
  normalize.normalizer = normalizer;
  if (keepsSpace) return;
  const layers = vecLayersOf(env) as VecEnvWrapper[];
  for (const layer of layers.slice(0, layers.indexOf(normalize)).reverse()) {
    if (layer instanceof VecFrameStack) layer.refit();
    else layer.observationSpace = layer.venv.observationSpace;
  }
}

function isTransform(layer: VecEnv): layer is VecNormalize | VecFrameStack {
  return layer instanceof VecNormalize || layer instanceof VecFrameStack;
}

function changesObservations(layer: VecEnv): boolean {
  if (isTransform(layer)) return false;
  const inner = (layer as VecEnvWrapper).venv.observationSpace;
  return layer instanceof VecObservationWrapper || !sameLayout(layer.observationSpace, inner);
}
