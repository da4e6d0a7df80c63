// Checks of what an update or an extra loss does, as it is traced.
import { OptionError, inspect } from "../../core/index.js";
import { nearestName } from "../../core/options/index.js";
import { tf } from "../../compiler/tf.js";
import type { LossResult } from "../optimizers/descent.js";
import type { Metrics } from "./step.js";

export function checkLoss<Result extends LossResult>(what: string, result: Result): Result {
  const loss: unknown = result?.loss;
  if (loss instanceof tf.Tensor && loss.rank === 0) return result;
  throw new OptionError(
    loss instanceof tf.Tensor
      ? `${what} has the shape ${inspect(loss.shape)}, but must be a scalar. Take its mean().`
      : `${what} must be returned as { loss }, where loss is a scalar tensor.`,
  );
}

/** An object with these names, which refuses any other: a typo would otherwise pass as undefined. */
export function strictly(
  what: string,
  names: readonly string[],
  valueOf: (name: string) => unknown,
): object {
  return new Proxy(Object.fromEntries(names.map((name) => [name, undefined])), {
    get(known, name) {
      if (typeof name === "symbol") return undefined;
      if (Object.hasOwn(known, name)) return valueOf(name);
      throw new OptionError(
        `"${name}" is not in ${what}. Did you mean "${nearestName(name, names)}"? There are ${names.join(", ")}.`,
      );
    },
  });
}

/** The metrics that are not undefined. `owner` is what gave them. */
export function checkMetrics(owner: string, given: Metrics): Record<string, tf.Tensor> {
  if (typeof given !== "object" || given instanceof tf.Tensor || given instanceof Promise) {
    throw new OptionError(
      `${owner} must give an object of scalars to log, such as { loss }, or nothing. It cannot be async.`,
    );
  }
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (value instanceof tf.Tensor && value.size === 1) continue;
    const what =
      value instanceof tf.Tensor ? `has the shape ${inspect(value.shape)}` : `is ${inspect(value)}`;
    throw new OptionError(
      `In ${owner}, the metric "${name}" ${what}, but must be a scalar tensor. Take its mean(), or leave it out.`,
    );
  }
  return Object.fromEntries(entries) as Record<string, tf.Tensor>;
}

/** Calls `traced`, and refuses it if it calls `Math.random`, as all of TF.js's draws without a seed do. */
export function withoutDraws<Result>(owner: string, traced: () => Result): Result {
  const { random } = Math;
  Math.random = () => {
    throw new OptionError(
      `${owner} uses tf.randomNormal, tf.dropout, Math.random or the like. It is traced, so one draw ` +
        `would be used for ever. In an update, use the step's normal(shape) or uniform(shape); in an ` +
        `extraLoss, net.dropout.`,
    );
  };
  try {
    return traced();
  } finally {
    Math.random = random;
  }
}
