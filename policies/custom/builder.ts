import { OptionError, inspect, sizeOf, type Shape, type Space } from "../../core/index.js";
import {
  ANYTHING,
  COUNT,
  checkOption,
  checkOptions,
  choice,
  number,
  rule,
} from "../../core/options/index.js";
import { nameActivation } from "../activations.js";
import { constant, fanInUniform } from "../initializers.js";
import { layerNorm } from "../layer-norm.js";
import { ACTIVATIONS, conv2d, dense } from "../layers.js";
import type { ActivationName, ConvolutionOptions, ImageShape } from "../layers.js";
import type { Initializer, Module, ParameterSpec } from "../parameters.js";
import type { Spaces } from "../policy.js";
import { tf } from "../../compiler/tf.js";
import { isTraining } from "../training-mode.js";
import { batchNormalize } from "./batch-norm.js";
import { applyLayersModel, isLayersModel } from "./layers-model.js";
import { dropOut, noiseKey } from "./noise.js";
import type { ObservationTensors, Observations } from "./observation.js";

/** The options of `net.dense`. */
export interface DenseOptions {
  activation?: ActivationName;
  /** Starts the weight orthogonal with this gain, and the bias at 0. By default, as in PyTorch. */
  gain?: number;
}

const DENSE = { activation: choice(Object.keys(ACTIVATIONS)), gain: ANYTHING };
const CONV = {
  filters: ANYTHING,
  size: ANYTHING,
  stride: COUNT,
  padding: choice(["valid", "same"]),
  ...DENSE,
};

export interface BuilderSetup {
  readonly spaces: Spaces;
  readonly observations: Observations;
  /** Begins the name of each parameter. */
  readonly prefix: string;
  resolve(spec: ParameterSpec): tf.Tensor;
}

/**
 * The layers of a custom network. Each call declares its parameters under a name of your choice,
 * and takes their sizes from its input.
 */
export class NetworkBuilder implements Spaces {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  readonly #setup: BuilderSetup;
  readonly #declared = new Map<string, tf.Tensor>();
  readonly #models = new Map<string, tf.LayersModel>();

  /** @internal */
  constructor(setup: BuilderSetup) {
    this.observationSpace = setup.spaces.observationSpace;
    this.actionSpace = setup.spaces.actionSpace;
    this.#setup = setup;
  }

  /** The observation before encoding: pixels from 0 to 255, and choices as int32 numbers. */
  get raw(): ObservationTensors {
    return this.#setup.observations.raw;
  }

  /** A trained tensor. It starts as one number, a flat list, or by default uniform in ±1/√fanIn. */
  parameter(
    name: string,
    shape: Shape,
    start?: number | ArrayLike<number> | Initializer,
  ): tf.Tensor {
    checkOption("net.parameter", "shape", shape, rule("a list of sizes", Array.isArray));
    const initialize = typeof start === "function" ? start : startingAt(name, shape, start);
    return this.#declare({ name: this.#fullName(name), shape: [...shape], initialize });
  }

  /** A dense layer along the last axis. Its parameters are `name.weight` and `name.bias`. */
  dense(name: string, x: tf.Tensor, units: number, options: DenseOptions = {}): tf.Tensor {
    checkOptions("net.dense", options, DENSE);
    const width = checkRank("dense", x, 2, Infinity).shape.at(-1)!;
    const layer = dense(this.#fullName(name), width, units, options.gain);
    const rows = this.#apply(layer, x.reshape([-1, width]));
    return activate(rows.reshape(x.shape.with(-1, units)), options.activation);
  }

  /** A convolution over `[batch, height, width, channels]`. */
  conv2d(name: string, x: tf.Tensor, options: ConvolutionOptions & DenseOptions): tf.Tensor {
    checkOptions("net.conv2d", options, CONV);
    const image = checkRank("conv2d", x, 4, 4).shape.slice(1) as unknown as ImageShape;
    const layer = conv2d(this.#fullName(name), image, options);
    if (layer.outputShape.some((side) => side < 1)) {
      throw new OptionError(
        `net.conv2d "${name}" has filters of size ${options.size}, but its input is only ` +
          `${image[0]}×${image[1]}. Use smaller filters, or padding: "same".`,
      );
    }
    return activate(this.#apply(layer, x), options.activation);
  }

  /**
   * A trained vector of `size` values for each index from 0 to `count` − 1, as a new last axis. Any
   * other index, such as −1 for padding, gives zeros.
   */
  embedding(name: string, indices: tf.Tensor, count: number, size: number): tf.Tensor {
    this.#setup.observations.checkIndices(indices, count);
    const table = this.parameter(`${name}.weight`, [count, size], (out, _, random) =>
      random.fillNormal(out),
    );
    const rows = tf.gather(table, tf.cast(indices, "int32").flatten());
    return rows.reshape([...indices.shape, size]);
  }

  /** Normalises along the last axis. */
  layerNorm(name: string, x: tf.Tensor): tf.Tensor {
    return this.#apply(
      layerNorm(this.#fullName(name), checkRank("layerNorm", x, 2, Infinity).shape.at(-1)!),
      x,
    );
  }

  /** Normalises each channel of the last axis, with PyTorch's names and constants. */
  batchNorm(name: string, x: tf.Tensor): tf.Tensor {
    const shape = checkRank("batchNorm", x, 2, Infinity).shape.slice(-1);
    const declare = (part: string, value: number, trainable: boolean): tf.Tensor =>
      this.#declare({
        name: `${this.#fullName(name)}.${part}`,
        shape,
        trainable,
        initialize: constant(value),
      });
    return batchNormalize(x, {
      scale: declare("weight", 1, true),
      offset: declare("bias", 0, true),
      runningMean: declare("running_mean", 0, false),
      runningVariance: declare("running_var", 1, false),
      axis: -1,
      decay: 0.9,
      epsilon: 1e-5,
    });
  }

  /** In gradient steps, zeroes a share `rate` of the values. Elsewhere it does nothing. */
  dropout(x: tf.Tensor, rate: number): tf.Tensor {
    checkOption("net.dropout(x, rate)", "rate", rate, number({ minimum: 0, exclusiveMaximum: 1 }));
    const key = this.#noiseKey();
    return isTraining(key) && rate > 0 ? dropOut(key, x, rate) : x;
  }

  /** Applies a copy of a model, which trains unless it is frozen. Using a name again shares it. */
  model(name: string, model: tf.LayersModel, input: tf.Tensor | readonly tf.Tensor[]): tf.Tensor;
  model<Outputs extends tf.Tensor[]>(
    name: string,
    model: tf.LayersModel,
    input: tf.Tensor | readonly tf.Tensor[],
  ): Outputs;
  model(
    name: string,
    model: tf.LayersModel,
    input: tf.Tensor | readonly tf.Tensor[],
  ): tf.Tensor | tf.Tensor[] {
    if (!isLayersModel(model)) {
      throw new OptionError(
        `net.model needs a tf.LayersModel as its second argument. Put a single layer in tf.sequential.`,
      );
    }
    const isShared = this.#models.get(name) === model;
    this.#models.set(name, model);
    const outputs = applyLayersModel(this.#fullName(name), model, [input].flat(), {
      parameter: (spec) => (isShared ? this.#declared.get(spec.name)! : this.#declare(spec)),
      noiseKey: () => this.#noiseKey(),
    });
    return outputs.length === 1 ? outputs[0] : outputs;
  }

  /** Passes `x` on, and lets `model.inspect` return it under `name`. */
  expose<T extends tf.Tensor>(name: string, x: T): T {
    return nameActivation(name, x);
  }

  #noiseKey(): tf.Tensor {
    const spec = noiseKey(this.#fullName("noise_key"));
    return this.#declared.get(spec.name) ?? this.#declare(spec);
  }

  #apply(module: Module, x: tf.Tensor): tf.Tensor {
    const weights = module.parameters.map((spec) => [spec.name, this.#declare(spec)] as const);
    return module.apply(Object.fromEntries(weights), x);
  }

  #fullName(name: string): string {
    if (typeof name === "string" && /^[A-Za-z\d][\w.-]*$/.test(name))
      return this.#setup.prefix + name;
    throw new OptionError(
      `A layer's first argument is its name, such as "hidden.0", but it was given ${inspect(name)}.`,
    );
  }

  #declare(spec: ParameterSpec): tf.Tensor {
    const { name, shape } = spec;
    if (this.#declared.has(name)) {
      throw new OptionError(
        `Two parameters of the custom network are named "${name}". Give each layer its own name; ` +
          `to share weights, use one result of net.parameter twice.`,
      );
    }
    if (!shape.every((length) => Number.isInteger(length) && length > 0)) {
      throw new OptionError(
        `The parameter "${name}" would have the shape ${inspect(shape)}, but sizes must be positive whole numbers.`,
      );
    }
    const tensor = this.#setup.resolve(spec);
    this.#declared.set(name, tensor);
    return tensor;
  }
}

function startingAt(name: string, shape: Shape, start?: number | ArrayLike<number>): Initializer {
  if (start === undefined)
    return fanInUniform(sizeOf(shape.length > 1 ? shape.slice(0, -1) : shape));
  const values = Float32Array.from(typeof start === "number" ? [start] : start);
  if (values.every(Number.isFinite)) {
    if (typeof start === "number") return constant(start);
    if (values.length === sizeOf(shape)) return (out) => out.set(values);
  }
  throw new OptionError(
    `The parameter "${name}" was to start as ${inspect(start)}, but needs one finite number or a ` +
      `flat list of ${sizeOf(shape)}.`,
  );
}

function checkRank(layer: string, x: tf.Tensor, least: number, most: number): tf.Tensor {
  if (x instanceof tf.Tensor && x.rank >= least && x.rank <= most) return x;
  const given =
    x instanceof tf.Tensor ? `the shape ${inspect(x.shape)}` : "something that is no tensor";
  const needed = least === 4 ? "[batch, height, width, channels]" : "[batch, …, features]";
  throw new OptionError(
    `net.${layer} was given ${given} but needs a tensor ${needed} after its name.`,
  );
}

function activate(x: tf.Tensor, activation: ActivationName | undefined): tf.Tensor {
  return activation === undefined ? x : ACTIVATIONS[activation](x);
}
