import { UsageError } from "../../core/index.js";
import { tf } from "../tf.js";

/** A variable made or assigned while recording would hold no data, and so be lost to its owner. */
export function withoutVariables<Result>(body: () => Result): Result {
  const engine = tf.engine();
  const prototype = tf.Variable.prototype as { assign: unknown };
  const { assign } = prototype;
  prototype.assign = (): never => {
    throw variableError("assigns to");
  };
  engine.makeVariable = (): never => {
    throw variableError("creates");
  };
  try {
    return body();
  } finally {
    prototype.assign = assign;
    Reflect.deleteProperty(engine, "makeVariable");
  }
}

export function variableError(verb: string): UsageError {
  return new UsageError(
    `The network ${verb} a tf.Variable or a TF.js layer's weight, which would never be trained. ` +
      `Use net.parameter(name, shape), or build a model outside the function and apply it with ` +
      `net.model(name, model, x).`,
  );
}
