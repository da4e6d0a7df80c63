import { OptionError, inspect } from "../../core/index.js";
import type { Module } from "../parameters.js";
import { tf } from "../../compiler/tf.js";
import { NetworkBuilder, type BuilderSetup } from "./builder.js";
import type { ObservationTensors } from "./observation.js";

/** What a whole policy gives. The algorithm's own layers supply a critic that it leaves out. */
export interface PolicyOutputs {
  /** For discrete actions: `[batch, choices]`. */
  logits?: tf.Tensor;
  /** For continuous actions: `[batch, action size]`, before any squashing. */
  mean?: tf.Tensor;
  /** For DQN: `[batch, actions]`. */
  qValues?: tf.Tensor;
  /** In place of those three: features, on which the algorithm puts its last layer. */
  actor?: tf.Tensor;
  /** The state's value: `[batch]` or `[batch, 1]`. */
  value?: tf.Tensor;
  /** In place of `value`: features for the algorithm's critic. */
  critic?: tf.Tensor;
}

/**
 * A network as plain TF.js code. An extractor returns features; a policy returns its outputs, where
 * a bare tensor is the logits, means or Q values. It is traced, so it runs only a few times.
 */
export type NetworkFunction = {
  // As a method, it also takes a function that names its Dict's keys.
  run(this: void, observation: ObservationTensors, net: NetworkBuilder): tf.Tensor | PolicyOutputs;
}["run"];

/** A policy or an extractor of your own. */
export type CustomNetwork = NetworkFunction | tf.LayersModel;

/** `scores` are the logits, means or Q values. An extractor gives only `features`. */
export const OUTPUT_NAMES = ["features", "scores", "actor", "value", "critic"] as const;

export type OutputName = (typeof OUTPUT_NAMES)[number];

/** Each is `[batch, size]`. */
export type Outputs = Partial<Record<OutputName, tf.Tensor>>;

/** A custom network whose sizes are known, from its code or from a checkpoint's graph. */
export interface CustomModule {
  readonly sizes: Partial<Record<OutputName, number>>;
  /** A copy whose parameters' names begin with `prefix`. */
  readonly instance: (prefix: string) => Module<readonly tf.Tensor[], Outputs>;
}

/** Calls a user's network, and checks what it returns. */
export function runNetwork(
  network: CustomNetwork,
  isWholePolicy: boolean,
  setup: BuilderSetup,
  rows: number,
): Outputs {
  const net = new NetworkBuilder(setup);
  const result: unknown =
    typeof network === "function"
      ? network(setup.observations.encoded, net)
      : net.model("layers", network, setup.observations.forModel(network));
  const named = isWholePolicy ? policyOutputs(result) : { features: result };
  const outputs = Object.entries(named).map(([name, x]) => [name, asRows(name, x, rows)] as const);
  return Object.fromEntries(outputs);
}

const ACTOR_KEYS = ["logits", "mean", "qValues", "actor"];
const CRITIC_KEYS = ["value", "critic"];

function policyOutputs(result: unknown): Partial<Record<OutputName, unknown>> {
  if (result instanceof tf.Tensor) return { scores: result };
  if (Array.isArray(result) && result.length === 2) return { scores: result[0], value: result[1] };
  const given = Object.entries(result ?? {}).filter(([, x]) => x !== undefined);
  const keys = given.map(([key]) => key);
  const count = (names: string[]): number => keys.filter((key) => names.includes(key)).length;
  if (count(ACTOR_KEYS) === 1 && count(CRITIC_KEYS) === keys.length - 1 && keys.length <= 2) {
    const isScores = (key: string): boolean => ACTOR_KEYS.includes(key) && key !== "actor";
    return Object.fromEntries(given.map(([key, x]) => [isScores(key) ? "scores" : key, x]));
  }
  throw new OptionError(
    `The custom policy returned ${keys.length > 0 ? `{ ${keys.join(", ")} }` : inspect(result)}, but must ` +
      `return one of ${ACTOR_KEYS.join(", ")}, and may add value or critic. It cannot be async.`,
  );
}

function asRows(name: string, x: unknown, rows: number): tf.Tensor {
  if (!(x instanceof tf.Tensor)) {
    const given = Array.isArray(x)
      ? `${x.length} outputs`
      : x === undefined
        ? "nothing"
        : "no tensor";
    throw new OptionError(
      `The custom network gave ${given} as its ${name}, but must give one tensor.`,
    );
  }
  const { shape, size } = x as tf.Tensor;
  if (shape[0] === rows && size > 0 && (name !== "value" || size === rows)) {
    return tf.cast(x as tf.Tensor, "float32").reshape([rows, size / rows]);
  }
  throw new OptionError(
    `For ${rows} observations, the custom network gave ${name} of shape ${inspect(shape)}, but ` +
      `must give ${name === "value" ? "one number" : "one row"} for each.`,
  );
}
