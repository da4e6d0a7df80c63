import { EngineError, inspect, type Shape, mapValues } from "../../core/index.js";
import { collectActivations } from "../../policies/activations.js";
import type { Weights } from "../../policies/parameters.js";
import type { Policy, PolicyInput } from "../../policies/policy.js";
import type { tf } from "../../compiler/tf.js";
import type { RecurrentState } from "../../core/acting/given-state.js";
import { isMaskable } from "../../core/acting/action-masks.js";

/** Numbers in row-major order. */
export interface Activation {
  shape: Shape;
  data: Float32Array;
}

/**
 * What a model computes for an observation. For a Batch, each array has the rows end to end, and
 * each activation's shape begins with their number. The parts of an action space lie end to end.
 */
export interface Inspection<Value = number> {
  /** Of each option of each choice, under any mask. For MultiBinary, of each switch being on. */
  probabilities?: Float32Array;
  /** Of the Gaussian over continuous actions, before any clipping or squashing. */
  mean?: Float32Array;
  std?: Float32Array;
  /** The critic's estimate, in the units of the env's rewards, or of a VecNormalize's. */
  value?: Value;
  /** The value of each action, where the model has a Q network. */
  qValues?: Float32Array;
  /** Of the return, at evenly spaced levels: QRDQN's for each action in turn, and TQC's for its mean action. */
  quantiles?: Float32Array;
  /** As `predict` would return it. */
  state: RecurrentState | null;
  /** The tensors that the network names with `nameActivation`. */
  activations: Record<string, Activation>;
}

/** The outputs of `Policy.describe` that are sums of rewards. */
export const VALUE_OUTPUTS = ["value", "qValues", "quantiles"];

/** Something for each of a policy's `describe` outputs and for each named activation. */
export type Readings<Item> = Readonly<Record<"outputs" | "activations", Record<string, Item>>>;

/** Inside a program: all that can be read from a policy, and its next state. */
export function takeReadings(
  policy: Policy,
  weights: Weights,
  input: PolicyInput,
): Readings<tf.Tensor> & { state?: tf.Tensor } {
  const described = policy.describe && collectActivations(() => policy.describe(weights, input));
  const acted = collectActivations(() => policy.act(weights, input));
  const activations = { ...acted.activations, ...described?.activations };
  const rows = input.observations[0].shape[0];
  for (const [name, tensor] of Object.entries(activations)) {
    if (tensor.shape[0] !== rows) {
      throw new EngineError(
        `The activation ${inspect(name)} has shape ${inspect(tensor.shape)}, but its first axis ` +
          `must be the batch (${rows} here). Reshape it before nameActivation.`,
      );
    }
    activations[name] = tensor.toFloat();
  }
  return { outputs: described?.result ?? {}, activations, state: acted.result.state };
}

/** Inside a program: the tensors of a `Judgement`, for those of its parts that the policy has. */
export function takeJudgement(
  policy: Policy,
  weights: Weights,
  input: PolicyInput,
  withCritic: boolean,
): Record<string, tf.Tensor> {
  const choices = isMaskable(policy.actionSpace) ? policy.choices?.(weights, input) : undefined;
  const probabilities = choices?.distribution.describe().probabilities;
  const values = withCritic && policy.describe(weights, input).value;
  return { ...(probabilities && { probabilities }), ...(values && { values }) };
}

export function mapReadings<From, To>(
  { outputs, activations }: Readings<From>,
  convert: (item: From) => To,
): Readings<To> {
  return { outputs: mapValues(outputs, convert), activations: mapValues(activations, convert) };
}

export function listReadings<Item>({ outputs, activations }: Readings<Item>): Item[] {
  return [...Object.values(outputs), ...Object.values(activations)];
}

/** Readings as callers get them: for a single observation, without the batch axis. */
export function toInspection(
  readings: Readings<Activation>,
  state: RecurrentState | null,
  isBatch: boolean,
  valueUnit: number,
): Inspection<number | Float32Array> {
  for (const name of VALUE_OUTPUTS) {
    readings.outputs[name]?.data.forEach((value, i, data) => (data[i] = value * valueUnit));
  }
  const { outputs, activations } = isBatch
    ? readings
    : mapReadings(readings, ({ shape, data }) => ({ shape: shape.slice(1), data }));
  const values = Object.entries(outputs).map(
    ([name, { shape, data }]) => [name, shape.length === 0 ? data[0] : data] as const,
  );
  return { ...Object.fromEntries(values), state, activations };
}
