import type { ActorCritic } from "../../../policies/actor-critic.js";
import { tf } from "../../../compiler/tf.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { Engine, Program, Slot } from "../../../compiler/engine.js";
import type { Descent } from "../../optimizers/descent.js";
import type { Coefficients } from "../../learner/coefficients.js";
import { gatherMinibatch } from "./minibatches.js";
import type { Selection } from "./minibatches.js";
import type { Objective } from "./objective.js";

/** The values of the status slot. It keeps the highest since it was cleared. */
export const [PROCEEDING, STOPPED_EARLY, DIVERGED] = [0, 1, 2];

export interface StepParts {
  readonly engine: Engine;
  readonly policy: ActorCritic;
  readonly objective: Objective;
  readonly rollout: RolloutBuffer;
  readonly descent: Descent;
  readonly coefficients: Coefficients;
  /** Sums over steps: of `loss`, `gradNorm` and then each of the objective's metrics. */
  readonly totals: Slot<"float32">;
  readonly status: Slot<"float32">;
}

/** One gradient step on the part of the rollout that `selection` names, or without it on all. */
export function compileStep(parts: StepParts, selection?: Selection): Program {
  const { engine, policy, objective, descent, totals, status } = parts;
  const state = { descent: descent.slots, totals, status };
  const inputs = {
    ...state,
    rollout: parts.rollout.slots,
    coefs: parts.coefficients.slots,
    selection: selection ? [selection] : [],
  };
  return engine.compile(inputs, state, (current) => {
    const { rollout, coefs } = current;
    const rows = selection ? gatherMinibatch(rollout, current.selection[0]) : rollout;
    const batch = objective.normalizeAdvantage
      ? { ...rows, advantages: standardize(rows.advantages) }
      : rows;
    const { next, result, gradientNorm, isFinite } = descent.step(
      current.descent,
      { learningRate: coefs.learningRate, maxGradNorm: coefs.maxGradNorm },
      (weights) => objective.loss(policy.forward(weights, batch.input), batch, coefs as never),
    );
    const metrics = objective.metrics.map((name) => result.metrics[name]);
    const outcome = result.skip ? tf.where(result.skip, STOPPED_EARLY, PROCEEDING) : PROCEEDING;
    return {
      descent: next,
      totals: current.totals.add(tf.stack([result.loss, gradientNorm, ...metrics])),
      status: current.status.maximum(tf.where(isFinite, outcome, DIVERGED)),
    };
  });
}

/** A finite gradient can still carry a weight to infinity, which only the next step would see. */
export function compileParameterCheck({ engine, descent, status }: StepParts): Program {
  return engine.compile([status, descent.slots.parameters], [status], ([current, parameters]) => [
    tf.where(parameters.sum().isFinite(), current, DIVERGED),
  ]);
}

/** Advantages with mean 0 and sample standard deviation 1. A single one is left as it is. */
export function standardize(advantages: tf.Tensor): tf.Tensor {
  if (advantages.size === 1) return advantages;
  const centered = advantages.sub(advantages.mean());
  const variance = centered
    .square()
    .sum()
    .div(advantages.size - 1);
  return centered.div(variance.sqrt().add(1e-8));
}
