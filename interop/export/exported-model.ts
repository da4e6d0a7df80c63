import type { BaseModel } from "../../lib/model/base-model.js";

/** What exporting needs of a model. */
export type ExportedModel = Pick<
  BaseModel,
  "algorithm" | "playing" | "inferenceGraph" | "getParameters"
>;
