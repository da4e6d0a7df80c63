import { boolean, custom, group, withDefault } from "../../core/options/index.js";
import { WIDTHS, networkOptions } from "./network-options.js";

/** The options of `searchActor`. */
export const searchActorOptions = {
  zeroPolicy: boolean({
    description: "Whether the dense layers start at zero, rather than at random.",
    default: true,
  }),
  policyKwargs: group("The network.", {
    netArch: custom<readonly number[] | null>({
      ...WIDTHS,
      description:
        'The widths of the hidden layers. By default [64, 64], or none in "LinearPolicy".',
      default: null,
      title: "a list of layer widths",
    }),
    withBias: boolean({
      description: 'Whether layers have a bias. By default they do, except in "LinearPolicy".',
      default: null,
    }),
    squashOutput: boolean({
      description:
        "Whether tanh keeps actions within their bounds, rather than clipping. By default it does in an MLP, for a Box with bounds.",
      default: null,
    }),
    ...networkOptions,
    activation: withDefault(networkOptions.activation, "relu"),
  }),
};
