import type { BaseModel } from "../../lib/index.js";

/** What exporting needs of a model. */
export type ExportedModel = Pick<
  BaseModel,
  "algorithm" | "playing" | "inferenceGraph" | "getParameters"
>;
