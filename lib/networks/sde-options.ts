import { boolean, integer, needs } from "../../core/options/index.js";
import { setting } from "../model/option-needs.js";

export const GSDE = setting("useSde");

/** Generalized state-dependent exploration. */
export const sdeOptions = {
  useSde: boolean({
    description: "Whether continuous actions are explored with state-dependent noise (gSDE).",
    default: false,
  }),
  sdeSampleFreq: needs(
    integer({
      description: "Steps between draws of gSDE's noise. With -1, it is drawn once per rollout.",
      default: -1,
      minimum: -1,
    }),
    GSDE,
  ),
};

/** The part of `policyKwargs` that gSDE reads. */
export const sdeNetworkOptions = {
  fullStd: needs(
    boolean({
      description: "Whether each feature has a deviation for each action, rather than one.",
      default: true,
    }),
    GSDE,
  ),
  useExpln: needs(
    boolean({
      description: "Whether deviations above 1 grow only logarithmically.",
      default: false,
    }),
    GSDE,
  ),
};
