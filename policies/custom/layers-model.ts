import { OptionError } from "../../core/errors.js";
import type { ParameterSpec } from "../parameters.js";
import { tf } from "../../compiler/tf.js";
import { isTraining } from "../training-mode.js";
import { batchNormalize } from "./batch-norm.js";
import { drawNormal, dropOut } from "./noise.js";
import { tappedCall } from "./tapped-layers.js";

/** It asks TF.js's registry for the class, so that a page without layers does not bundle them. */
export function isLayersModel(value: unknown): value is tf.LayersModel {
  const [LayersModel] = tf.serialization.SerializationMap.getMap().classNameMap.Model ?? [];
  return LayersModel !== undefined && value instanceof LayersModel;
}

/** What we read from TF.js's layers, which keep these fields private. */
type Layer = tf.layers.Layer &
  Partial<Record<"gamma" | "beta" | "movingMean" | "movingVariance", tf.LayerVariable>> &
  Record<"rate" | "stddev" | "axis" | "momentum" | "epsilon", number> & {
    layers?: Layer[];
    layer?: Layer;
    forwardLayer?: Layer;
    backwardLayer?: Layer;
    cell?: { dropout?: number; recurrentDropout?: number; losses: unknown[] };
    getNoiseShape(x: tf.Tensor): number[] | undefined;
  };

export interface Binder {
  parameter(spec: ParameterSpec): tf.Tensor;
  /** See `noiseKey`. */
  noiseKey(): tf.Tensor;
}

type NoisyCall = (layer: Layer, x: tf.Tensor, key: tf.Tensor) => tf.Tensor;

const dropout: NoisyCall = (layer, x, key) =>
  dropOut(key, x, layer.rate, layer.getNoiseShape(x) ?? x.shape);

/** What the layers that draw random numbers do in training, with our noise in place of TF.js's. */
const NOISY_LAYERS: Record<string, NoisyCall | undefined> = {
  Dropout: dropout,
  SpatialDropout1D: dropout,
  GaussianNoise: ({ stddev }, x, key) => x.add(drawNormal(key, x.shape).mul(stddev)),
  GaussianDropout: ({ rate }, x, key) =>
    x.mul(
      drawNormal(key, x.shape)
        .mul(Math.sqrt(rate / (1 - rate)))
        .add(1),
    ),
};

/**
 * Applies a model as a pure function of parameters that start as copies of its weights. They are
 * named by position, since TF.js's names come from a global counter. The model is left as it was.
 */
export function applyLayersModel(
  name: string,
  model: tf.LayersModel,
  inputs: readonly tf.Tensor[],
  binder: Binder,
): tf.Tensor[] {
  const trainable = new Set(model.trainableWeights);
  const undo: (() => unknown)[] = [];
  const bound: tf.Tensor[] = [];
  // A model's noise stops when its own parameters are frozen, though the network's key is not.
  const isInTraining = (key: tf.Tensor): boolean =>
    isTraining(key) && (bound.length === 0 || bound.some(isTraining));
  try {
    for (const [layer, { path, learns }] of innermostLayers(model as unknown as Layer, name)) {
      checkSupported(layer);
      for (const weight of layer.weights) {
        // Assigning to the variable instead would tie a target network to the online one.
        const holder = weight as unknown as { val: tf.Tensor };
        const { val } = holder;
        holder.val = binder.parameter({
          name: `${path}.${weight.originalName.split("/").at(-1)}`,
          shape: val.shape,
          trainable: learns && trainable.has(weight),
          hasIgnoredRule: !!weight.constraint || (layer.cell ?? layer).losses.length > 0,
          initialize: (out) => out.set(val.dataSync()),
        });
        bound.push(holder.val);
        undo.push(() => (holder.val = val));
      }
      const call = learns && (tappedCall(layer, path) ?? trainingCall(layer, binder, isInTraining));
      if (!call) continue;
      layer.call = (x) => call([x].flat()[0]);
      undo.push(() => Reflect.deleteProperty(layer, "call"));
    }
    return [model.apply(inputs.length === 1 ? inputs[0] : [...inputs]) as tf.Tensor].flat();
  } finally {
    for (const step of undo.reverse()) step();
  }
}

type Places = Map<Layer, { path: string; learns: boolean }>;

/** Each layer that holds no others, once. One that is frozen, or inside a frozen one, never learns. */
function innermostLayers(model: Layer, name: string): Places {
  const places: Places = new Map();
  const visit = (layer: Layer, path: string, outerLearns: boolean): void => {
    const learns = outerLearns && layer.trainable;
    const { forwardLayer, backwardLayer, layer: wrapped } = layer;
    const inner =
      layer.layers ?? (forwardLayer ? [forwardLayer, backwardLayer!] : wrapped && [wrapped]);
    if (inner) inner.forEach((child, i) => visit(child, `${path}.${i}`, learns));
    else if (!places.has(layer)) places.set(layer, { path, learns });
  };
  visit(model, name, true);
  return places;
}

/** Stands in for a layer that behaves differently in training. */
function trainingCall(
  layer: Layer,
  binder: Binder,
  isInTraining: (key: tf.Tensor) => boolean,
): ((x: tf.Tensor) => tf.Tensor) | undefined {
  const kind = layer.getClassName();
  if (kind === "BatchNormalization") {
    return (x) =>
      batchNormalize(x, {
        scale: layer.gamma?.read(),
        offset: layer.beta?.read(),
        runningMean: layer.movingMean!.read(),
        runningVariance: layer.movingVariance!.read(),
        axis: layer.axis,
        decay: layer.momentum,
        epsilon: layer.epsilon,
      });
  }
  const noisy = NOISY_LAYERS[kind];
  // As in TF.js, a rate of 0 or 1 switches a layer off.
  if (!noisy || layer.rate === 0 || layer.rate === 1) return undefined;
  const key = binder.noiseKey();
  return (x) => (isInTraining(key) ? noisy(layer, x, key) : x);
}

function checkSupported(layer: Layer): void {
  const problem = layer.stateful
    ? "is stateful. For memory between steps, use policyKwargs.core"
    : layer.cell?.dropout || layer.cell?.recurrentDropout || layer.getClassName() === "AlphaDropout"
      ? "draws random numbers that cannot be seeded or resumed. Use tf.layers.dropout before it"
      : undefined;
  if (problem) throw new OptionError(`The model's layer "${layer.name}" ${problem}.`);
}
