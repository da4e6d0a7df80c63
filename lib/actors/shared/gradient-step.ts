import { readAll, tf, writeAll, type Program, type Slot } from "../../../compiler/index.js";
import { Learner } from "../../learner/learner.js";
import { explainedVariance } from "../../math/explained-variance.js";
import { optimizerOf, type Algorithm } from "../../model/algorithm.js";
import { Descent } from "../../optimizers/descent.js";
import type { Optimizer } from "../../optimizers/optimizer.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import { divergenceError } from "../../training/divergence.js";
import type { Actor } from "../actor/actor.js";
import type { Spec } from "../messages/spec.js";
import { SharedMemory, sharedNames } from "./shared-memory.js";
import { WholeRolloutFeed } from "./whole-rollout-feed.js";

/** Takes no step, and keeps the gradient. */
const KEEP_GRADIENT: Optimizer = {
  name: "none",
  limitsSteps: true,
  stateShapes: (size) => ({ gradient: [size] }),
  update: (parameters, gradient) => ({ parameters, state: { gradient } }),
};

/**
 * A worker's gradient step, in two parts. The algorithm's update finds the gradient of the weights
 * that the worker played with, and takes no lock. The optimizer then applies it to the shared
 * weights, as those are by now.
 */
export class GradientStep {
  readonly memory: SharedMemory;
  readonly #actor: Actor;
  /** The main thread works out schedules, and their values are put here. */
  readonly #options: Record<string, unknown>;
  readonly #names: ReturnType<typeof sharedNames>;
  readonly #learner: Learner;
  readonly #local: ParameterSlot;
  /** Of the weights after a step, which is finite only if they all are. */
  readonly #sum: Slot<"float32">;
  readonly #descend: Program;

  constructor(
    actor: Actor,
    spec: Spec,
    algorithm: Algorithm,
    augment: unknown,
    shared: SharedArrayBuffer,
  ) {
    const { engine, policy, store } = actor.setup;
    const { options, custom, missingFunctions } = spec.parts;
    // A network that came as a graph does not know which of its parameters no gradient trains.
    const frozenParameters = [
      ...options.frozenParameters,
      ...(custom?.hasCode ? [] : spec.untrained),
    ];
    const scheduled = Object.fromEntries(missingFunctions.map((name) => [name, 0]));
    this.#options = { ...options, ...scheduled, frozenParameters, augment: augment ?? null };
    this.#actor = actor;
    this.#learner = new Learner(
      { ...actor.setup, options: () => this.#options },
      {
        update: algorithm.update,
        open: () => new WholeRolloutFeed(actor.rollout),
        optimizer: () => KEEP_GRADIENT,
      },
    );
    const { networks, coefficients } = this.#learner;
    const local = networks.descent(policy.actingName);
    const descent = new Descent(
      engine,
      new ParameterSlot(engine, store),
      optimizerOf(algorithm, options),
      local.frozen,
    );
    const [learningRate, maxGradNorm] = ["learningRate", "maxGradNorm"].map((name) =>
      coefficients.slotOf(name),
    );
    networks.refresh();
    this.#local = local.parameters;
    this.#names = sharedNames(this.#learner);
    this.#sum = engine.slot([]);
    this.memory = new SharedMemory(
      descent.slots,
      actor.unroll.statistics.length,
      this.#names.coefficients.length,
      shared,
    );
    this.#descend = engine.record((access) => {
      const { read } = access;
      const current = readAll(access, descent.slots);
      // Only layers such as batch norms change the local weights, with what they note in the forward pass.
      const [played, noted] = [actor.parameters, this.#local].map(({ slot }) => read(slot));
      const withoutStep = tf.where(noted.notEqual(played), noted, current.parameters);
      const pass = {
        result: { loss: tf.scalar(0) },
        gradient: read(local.slots.state.gradient),
        withoutStep,
      };
      const rates = {
        learningRate: read(learningRate!),
        maxGradNorm: maxGradNorm && read(maxGradNorm),
      };
      const { next } = descent.apply(current, rates, pass);
      writeAll(access, [descent.slots, this.#sum], [next, next.parameters.sum()]);
    });
  }

  /** Steps on the actor's full rollout, which it played with the weights of `version`. */
  async take(version: number): Promise<void> {
    const { memory } = this;
    const { collector, rollout, unroll, parameters } = this.#actor;
    void collector.finish();
    this.#names.coefficients.forEach((name, i) => (this.#options[name] = memory.coefficients[i]));
    this.#local.slot.data.set(parameters.slot.data);
    this.#local.slot.upload();
    const measured = await this.#learner.update();
    const policyLag = memory.locked(() => {
      memory.pull();
      this.#descend.run();
      void this.#sum.download();
      if (!Number.isFinite(this.#sum.data[0])) throw divergenceError("the loss", rollout.evidence);
      memory.push();
      return memory.weights.version[0]++ - version;
    });
    const explained = explainedVariance(rollout.values, rollout.slots.returns.data);
    const metrics: Record<string, number | undefined> = {
      ...measured,
      explainedVariance: explained,
      policyLag,
    };
    this.#names.metrics.forEach((name, i) => (unroll.metrics[i] = metrics[name]!));
  }
}
