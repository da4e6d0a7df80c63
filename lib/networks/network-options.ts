import { CELLS, type CoreKind } from "../../policies/cores/core.js";
import { readsAsImage } from "../../policies/extractors/image.js";
import { ENCODERS, type EncoderName } from "../../policies/extractors/index.js";
import { ACTIVATIONS, type ActivationName } from "../../policies/layers.js";
import type { NetworkSource } from "../model/custom/given-code.js";
import { boolean, choice, custom, integer, needs } from "../../core/options/index.js";
import { RECURRENT, has, need } from "../model/option-needs.js";
import type { JsonSchema, Option } from "../../core/options/index.js";

/** The widths of an MLP's layers. */
export const WIDTHS: JsonSchema = {
  type: "array",
  items: { type: "integer", minimum: 1 },
  maxItems: 256,
};

type WithKwargs = { readonly policyKwargs: Readonly<Record<string, unknown>> };

const IMAGE_POLICY = '"CnnPolicy", or "MultiInputPolicy" with an image';

const CNN = need(`a built-in CNN: ${IMAGE_POLICY}`, (model) => has(model, "cnn"));

/** A custom policy that has its own heads leaves no place for an MLP. */
export const PLACE_FOR_LAYERS = need<WithKwargs>(
  "a built-in policy, or a custom one that gives features",
  (model) =>
    has(model, "hidden") ||
    Object.values(model.options.policyKwargs.netArch ?? []).flat().length === 0,
);

export const TRAINED_EXTRACTOR = need<WithKwargs>(
  `an extractor with weights: a custom one, one for Entities, ${IMAGE_POLICY}`,
  (model) => model.isCustom || has(model, "cnn", "entities"),
);

/** A model takes a custom network out of its options, and leaves "custom" in its place. */
const extractor: Option<EncoderName | NetworkSource | null, EncoderName | "custom" | null> = {
  description:
    "What turns observations into features. By default, images go through the Nature CNN, and boards through a small one.",
  default: null,
  title: `"nature", "residual", "attention", "board", or a custom network`,
  anyOf: [{ enum: [...Object.keys(ENCODERS), "custom"] }, { type: "object", required: ["module"] }],
};

/** The part of `policyKwargs` that `architecture` reads. */
export const networkOptions = {
  activation: needs(
    choice<ActivationName, "tanh">(Object.keys(ACTIVATIONS) as ActivationName[], {
      description: "The function after each hidden layer.",
      default: "tanh",
    }),
    need("hidden layers, from policyKwargs.netArch", (model) => has(model, "hidden")),
  ),
  normalizeImages: needs(
    boolean({
      description: "Whether uint8 images are divided by 255.",
      default: true,
    }),
    need(
      "an image among the observations",
      (model) =>
        has(model, "cnn") ||
        model.policy.observationSpace.leaves.some(({ space }) =>
          readsAsImage(space, !model.isCustom),
        ),
    ),
  ),
  channelsFirst: needs(
    custom<boolean | readonly string[]>({
      description:
        "Whether a CNN's images are [channels, height, width], or the keys of a Dict whose images are.",
      default: false,
      anyOf: [{ type: "boolean" }, { type: "array", items: { type: "string" } }],
    }),
    CNN,
  ),
  extractor: needs(
    extractor,
    need<WithKwargs>(
      `an image to read, or a custom network`,
      (model) => model.options.policyKwargs.extractor === "custom" || has(model, "cnn"),
    ),
  ),
  featuresDim: needs(
    integer({
      description:
        "The features that an image becomes. By default 512, or 256 in the residual CNN and in MultiInputPolicy. For Entities, the width of an entity's code, by default 32.",
      default: null,
      minimum: 1,
    }),
    need(`${CNN.what}, or Entities`, (model) => has(model, "cnn", "entities")),
  ),
  entityAttention: needs(
    boolean({
      description: "Whether the entities of a list attend to each other before they are pooled.",
      default: false,
    }),
    need("Entities among the observations of a built-in policy", (model) => has(model, "entities")),
  ),
  layerNorm: needs(
    boolean({
      description: "Whether hidden dense layers are normalised. By default the policy's name says.",
      default: null,
    }),
    need("hidden layers, from policyKwargs.netArch or a CNN", (model) =>
      has(model, "hidden", "cnn"),
    ),
  ),
  core: choice<CoreKind, null>(Object.keys(CELLS) as CoreKind[], {
    description: "The recurrent core. By default the policy's name says which, if any.",
    default: null,
  }),
  lstmHiddenSize: needs(
    integer({
      description: "The units in each layer of a recurrent core.",
      default: 256,
      minimum: 1,
    }),
    RECURRENT,
  ),
  nLstmLayers: needs(
    integer({
      description: "The layers of a recurrent core.",
      default: 1,
      minimum: 1,
      maximum: 16,
    }),
    RECURRENT,
  ),
};
