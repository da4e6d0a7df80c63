import { OptionError, SpaceError, inspect, sameShape, sizeOf } from "../../core/index.js";
import type { LeafSpace, Shape, Space } from "../../core/index.js";
import type { CompositeSpace } from "../../core/spaces/composite.js";
import { encodeLeaf } from "../extractors/extractor.js";
import { tf } from "../../compiler/tf.js";

/**
 * A tensor whose first axis is the batch; for a Dict an object of them, and for a Tuple an array.
 * Name a Dict's keys, as in `ObservationTensors<"image" | "speed">`, to say that they are there.
 */
export type ObservationTensors<Key extends string | number = never> = tf.Tensor & {
  readonly [key: string]: ObservationTensors;
} & { readonly [Name in Key]: ObservationTensors };

/** The part of the observation that a tensor is. */
interface Origin {
  readonly space: LeafSpace;
  readonly isRaw: boolean;
}

/** A batch of observations in the forms that custom networks take. */
export class Observations {
  wasReadRaw = false;
  readonly #space: Space;
  readonly #leaves: readonly tf.Tensor[];
  readonly #normalizeImages: boolean;
  readonly #origins = new Map<tf.Tensor, Origin>();

  constructor(space: Space, leaves: readonly tf.Tensor[], normalizeImages: boolean) {
    this.#space = space;
    this.#leaves = leaves;
    this.#normalizeImages = normalizeImages;
  }

  /** Floats: a Box in its own shape, images from 0 to 1, and choices one-hot. */
  get encoded(): ObservationTensors {
    return this.#nest(false);
  }

  /** As the env gave them. */
  get raw(): ObservationTensors {
    this.wasReadRaw = true;
    return this.#nest(true);
  }

  /** Throws if `indices` are choices from the observation that a table of `count` rows cannot serve. */
  checkIndices(indices: tf.Tensor, count: number): void {
    const { space, isRaw } = this.#origins.get(indices) ?? {};
    if (space?.type !== "Discrete" && space?.type !== "MultiDiscrete") return;
    if (!isRaw) {
      throw new OptionError(
        `net.embedding was given ${space.toString()} one-hot, but needs indices. Take them from net.raw.`,
      );
    }
    const [first, end] =
      space.type === "Discrete"
        ? [space.start, space.start + space.n]
        : [0, Math.max(...space.nvec)];
    if (first >= 0 && end <= count) return;
    throw new OptionError(
      `net.embedding has vectors for 0 to ${count - 1}, but ${space.toString()} gives ${first} to ` +
        `${end - 1}. Subtract the start from the indices, or raise the count.`,
    );
  }

  /** One tensor for each input of a model: a leaf each, or everything end to end for a single one. */
  forModel({ inputs }: tf.LayersModel): tf.Tensor[] {
    const { leaves } = this.#space;
    const shapes = inputs.map(({ shape }) => shape.slice(1) as number[]);
    const byName = inputs.map(({ sourceLayer }) =>
      leaves.findIndex(({ path }) => path === sourceLayer.name),
    );
    const tensors =
      inputs.length === leaves.length
        ? shapes.map((shape, i) => this.#fitLeaf(byName.includes(-1) ? i : byName[i], shape))
        : shapes.map((shape) => (inputs.length === 1 ? fit(this.#flat(), shape) : undefined));
    if (tensors.every((tensor) => tensor !== undefined)) return tensors;
    throw new SpaceError(
      `The model takes inputs of shape ${inspect(shapes)}, but the observations are ` +
        `${this.#space.toString()}. Give it one input for each part, in that order or by name, ` +
        `with that part's shape. Images are [height, width, channels].`,
    );
  }

  /** Choices are one-hot if the input is that wide, and otherwise numbered from 0, for an embedding. */
  #fitLeaf(i: number, shape: Shape): tf.Tensor | undefined {
    const { space } = this.#space.leaves[i];
    const numbers = tf
      .cast(this.#leaves[i], "float32")
      .sub(space.type === "Discrete" ? space.start : 0);
    return fit(this.#encode(i), shape) ?? (space.type === "Box" ? undefined : fit(numbers, shape));
  }

  #flat(): tf.Tensor {
    const rows = this.#leaves.map((leaf, i) => this.#encode(i).reshape([leaf.shape[0], -1]));
    return tf.concat(rows, 1);
  }

  #encode(i: number): tf.Tensor {
    const { space } = this.#space.leaves[i];
    const flat = tf.cast(
      encodeLeaf(space, this.#normalizeImages).apply({}, this.#leaves[i]),
      "float32",
    );
    return space.type === "Box" ? this.#shaped(i, flat) : flat;
  }

  #shaped(i: number, flat: tf.Tensor): tf.Tensor {
    const space: LeafSpace = this.#space.leaves[i].space;
    return flat.reshape([-1, ...space.shape]);
  }

  #nest(isRaw: boolean): ObservationTensors {
    const tensorOf = (i: number): tf.Tensor => {
      const tensor = isRaw ? this.#shaped(i, this.#leaves[i]) : this.#encode(i);
      this.#origins.set(tensor, { space: this.#space.leaves[i].space, isRaw });
      return tensor;
    };
    let next = 0;
    const build = (space: Space): unknown => {
      if (space.leaves[0].path === "") return tensorOf(next++);
      const composite = space as CompositeSpace<unknown> & { spaces: Record<string, Space> };
      return composite.assemble(composite.keys.map((key) => build(composite.spaces[key])) as never);
    };
    return build(this.#space) as ObservationTensors;
  }
}

/** `x` with rows of `shape`, if that flattens it or differs only by axes of length 1. */
function fit(x: tf.Tensor, shape: Shape): tf.Tensor | undefined {
  const own = x.shape.slice(1);
  // A null in a model's shape takes any length.
  const wanted = shape.map((length, axis) => (length as number | null) ?? own[axis]);
  const long = (lengths: Shape): Shape => lengths.filter((length) => length !== 1);
  const fits = wanted.length === 1 ? wanted[0] === sizeOf(own) : sameShape(long(own), long(wanted));
  return fits ? x.reshape([-1, ...wanted]) : undefined;
}
