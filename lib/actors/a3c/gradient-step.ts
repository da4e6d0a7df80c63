import { tf } from "../../../compiler/tf.js";
import type { Program, Slot } from "../../../compiler/engine.js";
import { downloadAll } from "../../../compiler/transfer.js";
import { explainedVariance } from "../../math/explained-variance.js";
import { Descent } from "../../optimizers/descent.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import { divergenceError } from "../../training/divergence.js";
import { standardize } from "../../data/rollout/minibatch-step.js";
import type { Objective } from "../../data/rollout/objective.js";
import type { Actor } from "../actor/actor.js";
import { weighCopies } from "../copy-weights.js";
import type { Spec } from "../messages/spec.js";
import { A3C_COEFFICIENTS, SharedMemory } from "./shared-memory.js";

/**
 * A worker's gradient step, in two halves. The gradient is of the weights that it played with, and
 * takes no lock. The optimizer then applies it to the shared weights, as those are by now.
 */
export class GradientStep {
  readonly memory: SharedMemory;
  readonly #actor: Actor;
  readonly #coefficients: Slot<"float32">;
  /** The first of `A3C_METRICS`. */
  readonly #losses: Slot<"float32">;
  /** Of the weights after a step, which is finite only if they all are. */
  readonly #sum: Slot<"float32">;
  readonly #differentiate: Program;
  readonly #descend: Program;

  constructor(actor: Actor, spec: Spec, objective: Objective, shared: SharedArrayBuffer) {
    const { engine, parameters, rollout } = actor;
    const { policy, options } = spec.parts;
    const frozen = selectParameters(policy.parameters, options.frozenParameters);
    // A network that came as a graph does not know which of its parameters no gradient trains.
    if (!spec.parts.custom?.hasCode) for (const name of spec.untrained) frozen.add(name);
    const descent = new Descent(engine, parameters, objective.optimizer, frozen);
    const gradient = engine.slot(parameters.slot.shape);
    // What layers such as batch norms have noted in the forward pass, and where they did.
    const notes = spec.untrained.length > 0 ? [0, 1].map(() => engine.slot(gradient.shape)) : [];
    const coefficients = (this.#coefficients = engine.slot([A3C_COEFFICIENTS.length]));
    const losses = (this.#losses = engine.slot([2 + objective.metrics.length]));
    this.#sum = engine.slot([]);
    this.#actor = actor;
    this.memory = new SharedMemory(descent.slots, actor.unroll.statistics.length, shared);

    this.#differentiate = engine.compile(
      { flat: parameters.slot, rows: rollout.slots, coefficients },
      { gradient, notes, losses },
      ({ flat, rows, coefficients }) => {
        const advantages = objective.normalizeAdvantage
          ? standardize(rows.advantages)
          : rows.advantages;
        const { result, gradient, withoutStep } = descent.differentiate(flat, (weights) => {
          const output = policy.forward(weights, rows.input);
          const logRatios = output.distribution.logProb(rows.actions).sub(rows.oldLogProbs);
          const weighted = spec.copies > 0 ? weighCopies(advantages, logRatios) : advantages;
          return objective.loss(
            output,
            { ...rows, advantages: weighted },
            byName(coefficients) as never,
          );
        });
        const metrics = objective.metrics.map((name) => result.metrics[name]);
        return {
          gradient,
          notes: notes.length > 0 ? [withoutStep, withoutStep.sub(flat)] : [],
          losses: tf.stack([result.loss, gradient.square().sum().sqrt(), ...metrics]),
        };
      },
    );
    this.#descend = engine.compile(
      { current: descent.slots, gradient, notes, coefficients },
      { next: descent.slots, sum: this.#sum },
      ({ current, gradient, notes: [noted, change], coefficients }) => {
        const withoutStep = noted
          ? tf.where(change.notEqual(0), noted, current.parameters)
          : current.parameters;
        const pass = { result: { loss: tf.scalar(0) }, gradient, withoutStep };
        const { next } = descent.apply(current, byName(coefficients), pass);
        return { next, sum: next.parameters.sum() };
      },
    );
  }

  /** Steps on the actor's full rollout, which it played with the weights of `version`. */
  take(version: number): void {
    const { memory } = this;
    const { collector, rollout, unroll } = this.#actor;
    void collector.finish();
    this.#coefficients.data.set(memory.coefficients);
    this.#coefficients.upload();
    this.#differentiate.run();
    void downloadAll([this.#losses]);
    const losses = this.#losses.data;
    this.#checkFinite(losses[0] + losses[1]);
    const lag = memory.locked(() => {
      memory.pull();
      this.#descend.run();
      void this.#sum.download();
      this.#checkFinite(this.#sum.data[0]);
      memory.push();
      return memory.weights.version[0]++ - version;
    });
    unroll.metrics.set(losses);
    unroll.metrics[losses.length] = explainedVariance(rollout.values, rollout.slots.returns.data);
    unroll.metrics[losses.length + 1] = lag;
  }

  #checkFinite(value: number): void {
    if (!Number.isFinite(value)) throw divergenceError("the loss", this.#actor.rollout.evidence);
  }
}

function byName(coefficients: tf.Tensor): Record<(typeof A3C_COEFFICIENTS)[number], tf.Tensor> {
  const scalars = tf.unstack(coefficients);
  return Object.fromEntries(A3C_COEFFICIENTS.map((name, i) => [name, scalars[i]])) as never;
}
