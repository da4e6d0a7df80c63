import * as errors from "../../core/errors.js";

/** Cloning an error would lose its class and its fields. */
export interface PackedError {
  name: string;
  message: string;
  stack?: string;
  envIndex?: number;
  cause?: PackedError;
}

export function packError(thrown: unknown, depth = 0): PackedError {
  if (!(thrown instanceof Error)) return { name: "Error", message: errors.messageOf(thrown) };
  const { name, message, stack, envIndex, cause } = thrown as errors.EnvError;
  const hasCause = cause !== undefined && depth < 4;
  return {
    name,
    message,
    stack,
    envIndex,
    cause: hasCause ? packError(cause, depth + 1) : undefined,
  };
}

export function unpackError({ name, message, stack, envIndex, cause }: PackedError): Error {
  const Type = Object.values(errors).find((type) => type.name === name) ?? Error;
  const options = { envIndex, ...(cause && { cause: unpackError(cause) }) };
  const error = new (Type as ErrorConstructor)(message, options);
  if (error.name !== name) error.name = name;
  if (stack) error.stack = stack;
  return error;
}
