import { sizeOf } from "../../core/arrays.js";
import type { Serializable } from "../../core/serializable.js";
import type { ParameterSpec, Weights } from "../../policies/parameters.js";
import { tf } from "../../compiler/tf.js";
import { inTraining } from "../../policies/training-mode.js";
import type { Engine, Slot, Tensors } from "../../compiler/engine.js";
import { withGradients } from "../../compiler/gradients.js";
import { downloadState } from "../parameters/download-state.js";
import type { ParameterSlot } from "../parameters/parameter-slot.js";
import type { SavedState } from "../storage/saved-state.js";
import { markUnchanging } from "../storage/unchanging.js";
import type { Optimizer } from "./optimizer.js";

export type DescentSlots = {
  readonly parameters: Slot<"float32">;
  readonly state: Readonly<Record<string, Slot<"float32">>>;
};

export interface LossResult {
  loss: tf.Tensor;
  /** A scalar condition that withholds the step. */
  skip?: tf.Tensor;
}

export type Rates = { learningRate: tf.Tensor; maxGradNorm?: tf.Tensor };

export interface Pass<Result> {
  result: Result;
  gradient: tf.Tensor;
  /** The parameters, with what layers such as batch norms have noted in the forward pass. */
  withoutStep: tf.Tensor;
  /** False if the loss uses none of the parameters, though all could be trained. */
  isConnected?: boolean;
  /** The trainable parameters that the loss depends on. */
  used?: readonly ParameterSpec[];
}

export interface Step<Result> {
  /** The new values of `Descent.slots`. */
  next: Tensors<DescentSlots>;
  result: Result;
  /** Before clipping. */
  gradientNorm: tf.Tensor;
  /** Whether the loss and the gradient were finite. If not, `next` holds the old values. */
  isFinite: tf.Tensor;
}

/** An optimizer at work on one flat slot of parameters. A program may step several. */
export class Descent {
  /** Pass these to a program as inputs and as outputs. */
  readonly slots: DescentSlots;
  readonly parameters: ParameterSlot;
  readonly frozen: ReadonlySet<string>;
  /** Those that are neither frozen nor of a kind that no gradient trains. */
  readonly trainable: readonly ParameterSpec[];
  /** See `Optimizer`. */
  readonly limitsSteps: boolean;
  readonly #optimizer: Optimizer;

  constructor(
    engine: Engine,
    parameters: ParameterSlot,
    optimizer: Optimizer,
    frozen: ReadonlySet<string>,
  ) {
    const shapes = Object.entries(optimizer.stateShapes(parameters.slot.data.length));
    const state = Object.fromEntries(shapes.map(([name, shape]) => [name, engine.slot(shape)]));
    this.slots = { parameters: parameters.slot, state };
    this.parameters = parameters;
    this.#optimizer = optimizer;
    this.frozen = frozen;
    this.trainable = parameters.specs.filter(
      ({ name, trainable }) => trainable !== false && !frozen.has(name),
    );
    this.limitsSteps = optimizer.limitsSteps ?? false;
  }

  /** Inside a program: one step down the gradient of the loss that `forward` computes. */
  step<Result extends LossResult>(
    current: Tensors<DescentSlots>,
    rates: Rates,
    forward: (weights: Weights) => Result,
  ): Step<Result> {
    const [pass] = differentiate(
      [this],
      () => current.parameters,
      ([weights]) => forward(weights),
    );
    return this.apply(current, rates, pass);
  }

  /** The second half of `step`. The gradient may be of older parameters than `current`. */
  apply<Result extends LossResult>(
    current: Tensors<DescentSlots>,
    { learningRate, maxGradNorm }: Rates,
    { result, gradient, withoutStep }: Pass<Result>,
  ): Step<Result> {
    const gradientNorm = gradient.square().sum().sqrt();
    const scale = maxGradNorm?.div(gradientNorm.add(1e-6)).minimum(1);
    const { parameters, state } = this.#optimizer.update(
      current.parameters,
      scale ? gradient.mul(scale) : gradient,
      current.state,
      learningRate,
      this.parameters.specs.map(({ shape }) => shape),
    );

    const isFinite = result.loss.add(gradientNorm).abs().less(Infinity);
    const proceeds = result.skip ? isFinite.logicalAnd(result.skip.logicalNot()) : isFinite;
    // A zero gradient does not hold a parameter still: momentum and weight decay go on.
    const moved = this.keepHeld(parameters, withoutStep);
    const gated = Object.keys(state).map(
      (name) => [name, tf.where(proceeds, state[name], current.state[name])] as const,
    );
    const next = {
      parameters: tf.where(proceeds, moved, current.parameters),
      state: Object.fromEntries(gated),
    };
    return { next, result, gradientNorm, isFinite };
  }

  /** The optimizer's state. Its arrays follow the order in which the policy lists parameters. */
  async getState(): Promise<Serializable> {
    const slots = Object.entries(this.slots.state);
    const download = downloadState(slots.map(([, slot]) => slot));
    if (download) await download;
    const copies = slots.map(([name, slot]) => [name, markUnchanging(slot.data.slice())] as const);
    return { optimizer: this.#optimizer.name, state: Object.fromEntries(copies) };
  }

  /** Another optimizer's state is ignored, so a newly chosen one starts afresh. */
  setState(saved: SavedState): void {
    if (saved.text("optimizer") !== this.#optimizer.name) return;
    for (const [name, slot] of Object.entries(this.slots.state)) {
      saved.part("state").copyInto(name, slot.data);
      slot.upload();
    }
  }

  /** `moved`, but `held` for the parameters that are not trainable. */
  keepHeld(moved: tf.Tensor, held: tf.Tensor): tf.Tensor {
    const { specs } = this.parameters;
    if (this.trainable.length === specs.length) return moved;
    return tf.where(this.maskOf(this.trainable).greater(0), moved, held);
  }

  /** Inside a program: 1 for each value of the `chosen` parameters, and 0 for the others. */
  maskOf(chosen: readonly ParameterSpec[]): tf.Tensor {
    const parts = this.parameters.specs.map((spec) =>
      tf.fill([sizeOf(spec.shape)], chosen.includes(spec) ? 1 : 0, "float32"),
    );
    return tf.concat(parts);
  }
}

/** The first half of `step`, for several descents that share a loss. */
export function differentiate<Result extends LossResult>(
  descents: readonly Descent[],
  read: (slot: Slot) => tf.Tensor,
  forward: (weights: Weights[]) => Result,
): Pass<Result>[] {
  const flats = descents.map(({ parameters }) => read(parameters.slot));
  const each = descents.map(({ parameters }, i) => parameters.unpack(flats[i]));
  const weights = Object.assign({}, ...each) as Weights;
  const trainable = descents.flatMap((descent) => descent.trainable);
  const learning = Object.entries(weights).filter(([name]) => !descents[0].frozen.has(name));
  const {
    result: pass,
    gradients,
    isUsed,
  } = withGradients(
    trainable.map(({ name }) => weights[name]),
    () => {
      const trained = inTraining(Object.fromEntries(learning), () => forward(each));
      return { ...trained, loss: trained.result.loss };
    },
  );
  const { result, updated } = pass;
  return descents.map(({ parameters: { specs }, frozen }, i) => {
    const withoutStep = specs.some(({ name }) => name in updated)
      ? tf.concat(specs.map(({ name }) => (updated[name] ?? weights[name]).flatten()))
      : flats[i];
    const parts = specs.map(
      (spec) => gradients[trainable.indexOf(spec)]?.flatten() ?? tf.zeros([sizeOf(spec.shape)]),
    );
    const used = specs.filter((spec) => isUsed[trainable.indexOf(spec)]);
    const isConnected = used.length > 0 || specs.some(({ name }) => frozen.has(name));
    return { result, gradient: tf.concat(parts), withoutStep, isConnected, used };
  });
}
