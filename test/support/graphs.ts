import { trace } from "../../compiler/trace/trace.js";

/** The graph of a function from a list of slots to another. Only their shapes and dtypes are read. */
export function graphOf({ inputs, outputs, compute }) {
  return trace(({ read, write }) =>
    compute(inputs.map(read)).forEach((result, i) => write(outputs[i], result)),
  );
}
