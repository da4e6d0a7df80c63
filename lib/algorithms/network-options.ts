import { CELLS } from "../../policies/cores/core.js";
import type { CoreKind } from "../../policies/cores/core.js";
import { ACTIVATIONS } from "../../policies/layers.js";
import type { ActivationName } from "../../policies/layers.js";
import { boolean, choice, integer } from "../options/index.js";
import type { JsonSchema } from "../options/index.js";

/** The widths of an MLP's layers. */
export const WIDTHS: JsonSchema = {
  type: "array",
  items: { type: "integer", minimum: 1 },
  maxItems: 256,
};

/** The part of `policyKwargs` that `architecture` reads. */
export const networkOptions = {
  activation: choice<ActivationName, "tanh">(Object.keys(ACTIVATIONS) as ActivationName[], {
    description: "The function after each hidden layer.",
    default: "tanh",
  }),
  normalizeImages: boolean({
    description: "Whether uint8 images are divided by 255.",
    default: true,
  }),
  core: choice<CoreKind, null>(Object.keys(CELLS) as CoreKind[], {
    description: "The recurrent core. By default the policy's name says which, if any.",
    default: null,
  }),
  lstmHiddenSize: integer({
    description: "The units in each layer of a recurrent core.",
    default: 256,
    minimum: 1,
  }),
  nLstmLayers: integer({
    description: "The layers of a recurrent core.",
    default: 1,
    minimum: 1,
    maximum: 16,
  }),
};
