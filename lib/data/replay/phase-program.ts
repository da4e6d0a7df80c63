import { tf } from "../../../compiler/tf.js";
import type { Sampler } from "../../buffers/replay/sampler.js";
import type { Engine, Program, Slot } from "../../../compiler/engine.js";
import type { Descent } from "../../optimizers/descent.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { Coefficients } from "../../learner/coefficients.js";
import type { Phase, Step } from "./objective.js";

/** A part of the network on an engine. */
export interface TrainedPart {
  readonly parameters: ParameterSlot;
  readonly descent: Descent;
  readonly target: ParameterSlot | undefined;
}

export interface PhaseParts {
  readonly engine: Engine;
  readonly parts: Readonly<Record<string, TrainedPart>>;
  readonly sampler: Sampler;
  readonly coefficients: Coefficients;
  readonly noise: readonly Slot<"float32">[];
}

/** `totals` sums each of the phase's metrics over its runs, and last the runs that diverged. */
export function compilePhase(
  { engine, parts, sampler, coefficients, noise }: PhaseParts,
  phase: Phase<string, unknown>,
  totals: Slot<"float32">,
  givesErrors: boolean,
): Program {
  const names = Object.keys(parts);
  const targeted = names.filter((name) => parts[name].target);
  const inputs = {
    descents: byName(names, (name) => parts[name].descent.slots),
    targets: byName(targeted, (name) => parts[name].target!.slot),
    batch: sampler.slots,
    coefs: coefficients.slots,
    noise,
    totals,
  };
  const outputs = {
    descents: byName(phase.trains, (name) => inputs.descents[name]),
    targets: byName(phase.follows, (name) => inputs.targets[name]),
    errors: givesErrors ? [sampler.errors] : [],
    totals,
  };
  return engine.compile(inputs, outputs, ({ targets, batch, coefs, noise, ...current }) => {
    const descents = { ...current.descents };
    let isFinite: tf.Tensor = tf.scalar(true, "bool");
    const step: Step<string, unknown> = {
      batch,
      coefs,
      noise,
      weights: (name) => parts[name].parameters.unpack(descents[name].parameters),
      target: (name) => parts[name].parameters.unpack(targets[name]),
      descend(name, forward) {
        const learningRate = coefs[`${name}LearningRate`] ?? coefs.learningRate;
        const rates = { learningRate, maxGradNorm: coefs.maxGradNorm };
        const taken = parts[name].descent.step(descents[name], rates, forward);
        descents[name] = taken.next;
        const staysFinite = taken.next.parameters.sum().abs().less(Infinity);
        isFinite = isFinite.logicalAnd(taken.isFinite).logicalAnd(staysFinite);
        return { ...taken.result, gradNorm: taken.gradientNorm };
      },
    };
    const result = phase.run(step);
    const metrics = phase.metrics.map((name) => result[name].reshape([]));
    return {
      descents: byName(phase.trains, (name) => descents[name]),
      targets: byName(phase.follows, (name) =>
        follow(targets[name], descents[name].parameters, coefs.tau),
      ),
      errors: givesErrors ? [result.errors] : [],
      totals: current.totals.add(tf.stack([...metrics, tf.where(isFinite, 0, 1)])),
    };
  });
}

/** Moves the targets of `parts` by the share that `tau` holds. */
export function compileFollow(engine: Engine, parts: readonly TrainedPart[], tau: Slot): Program {
  const targets = parts.map((part) => part.target!.slot);
  const leaders = parts.map((part) => part.parameters.slot);
  return engine.compile({ targets, leaders, tau }, targets, ({ targets, leaders, tau }) =>
    targets.map((target, i) => follow(target, leaders[i], tau)),
  );
}

/** In this form, a `tau` of 1 copies exactly. */
function follow(target: tf.Tensor, leader: tf.Tensor, tau: tf.Tensor): tf.Tensor {
  return target.mul(tf.sub(1, tau)).add(leader.mul(tau));
}

export function byName<Value>(
  names: readonly string[],
  value: (name: string) => Value,
): Record<string, Value> {
  return Object.fromEntries(names.map((name) => [name, value(name)]));
}
