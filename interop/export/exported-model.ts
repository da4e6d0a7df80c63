import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import type { BaseModel } from "../../lib/index.js";

/** What exporting needs of a model. */
export type ExportedModel = Pick<
  BaseModel,
  "algorithm" | "options" | "playing" | "inferenceGraph" | "getParameters"
>;

/** The inputs of an `inferenceGraph` that take the observation, one for each leaf of its space. */
export function observationNames({ inputs }: PortableGraph): string[] {
  return Object.keys(inputs).filter((name) => name.startsWith("observation"));
}

/** The floats that it remembers for each row. */
export function stateSizeOf({ inputs, tensors }: PortableGraph): number {
  return "state" in inputs ? (tensors[inputs.state].shape[1] as number) : 0;
}
