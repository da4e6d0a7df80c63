import { boolean, custom, group, needs, number, without } from "../../core/options/index.js";
import type { ActorKwargs } from "../../policies/actor-critic.js";
import { RECURRENT, has, need } from "../model/option-needs.js";
import { optimizerOptions } from "../optimizers/optimizer-options.js";
import { PLACE_FOR_LAYERS, TRAINED_EXTRACTOR, WIDTHS, networkOptions } from "./network-options.js";
import { GSDE, sdeNetworkOptions, sdeOptions } from "./sde-options.js";

const policyKwargs = group("The network and its optimizer.", {
  netArch: needs(
    custom<ActorKwargs["netArch"]>({
      description:
        "The widths of the hidden layers. Actor and critic each have their own: by default [64, 64], or none after a CNN.",
      default: null,
      title: "a list of layer widths, or { pi, vf } with one for the actor and one for the critic",
      anyOf: [
        WIDTHS,
        { type: "object", properties: { pi: WIDTHS, vf: WIDTHS }, additionalProperties: false },
      ],
    }),
    PLACE_FOR_LAYERS,
  ),
  ...networkOptions,
  shareFeaturesExtractor: needs(
    boolean({
      description: "Whether actor and critic use one extractor, rather than one each.",
      default: true,
    }),
    TRAINED_EXTRACTOR,
  ),
  sharedLstm: needs(
    boolean({
      description: "Whether the critic reads the actor's recurrent core.",
      default: false,
    }),
    RECURRENT,
  ),
  enableCriticLstm: needs(
    boolean({
      description: "Whether the critic trains a recurrent core: its own, or the shared one.",
      default: true,
    }),
    RECURRENT,
  ),
  orthoInit: needs(
    boolean({ description: "Whether weights start orthogonal.", default: true }),
    need("built-in layers", (model) => has(model, "head", "hidden", "cnn")),
  ),
  logStdInit: needs(
    number({
      description: "The first log standard deviation of continuous actions.",
      default: 0,
      minimum: -20,
      maximum: 20,
    }),
    need("continuous (Box) actions", (model) => has(model, "logStd")),
  ),
  ...sdeNetworkOptions,
  squashOutput: needs(
    boolean({
      description: "Whether tanh keeps actions within their bounds, rather than clipping.",
      default: false,
    }),
    GSDE,
  ),
  ...optimizerOptions,
});

/** The options of `actorCritic`. */
export const actorCriticOptions = { policyKwargs, ...sdeOptions };

/** The options of `actor`. */
export const actorOptions = {
  policyKwargs: group(
    "The network and its optimizer.",
    without(policyKwargs.properties, "shareFeaturesExtractor", "sharedLstm", "enableCriticLstm"),
  ),
  ...sdeOptions,
};
