import { CELLS } from "../../policies/cores/core.js";
import type { CoreKind } from "../../policies/cores/core.js";
import { ENCODERS } from "../../policies/extractors/index.js";
import type { EncoderName } from "../../policies/extractors/index.js";
import { ACTIVATIONS } from "../../policies/layers.js";
import type { ActivationName } from "../../policies/layers.js";
import type { NetworkSource } from "../model/custom/given-code.js";
import { boolean, choice, integer } from "../options/index.js";
import type { JsonSchema, Option } from "../options/index.js";

/** The widths of an MLP's layers. */
export const WIDTHS: JsonSchema = {
  type: "array",
  items: { type: "integer", minimum: 1 },
  maxItems: 256,
};

/** A model takes a custom network out of its options, and leaves "custom" in its place. */
const extractor: Option<EncoderName | NetworkSource | null, EncoderName | "custom" | null> = {
  description:
    "What turns observations into features. By default, images go through the Nature CNN.",
  default: null,
  title: `"nature", "residual", "attention", or a custom network`,
  anyOf: [{ enum: [...Object.keys(ENCODERS), "custom"] }, { type: "object", required: ["module"] }],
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
  extractor,
  featuresDim: integer({
    description:
      "The features that an image becomes. By default 512, or 256 in the residual CNN and in MultiInputPolicy.",
    default: null,
    minimum: 1,
  }),
  layerNorm: boolean({
    description: "Whether hidden dense layers are normalised. By default the policy's name says.",
    default: null,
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
