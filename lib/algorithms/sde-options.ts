import { boolean, integer } from "../options/index.js";

/** Generalized state-dependent exploration. */
export const sdeOptions = {
  useSde: boolean({
    description: "Whether continuous actions are explored with state-dependent noise (gSDE).",
    default: false,
  }),
  sdeSampleFreq: integer({
    description: "Steps between draws of gSDE's noise. With -1, it is drawn once per rollout.",
    default: -1,
    minimum: -1,
  }),
};

/** The part of `policyKwargs` that gSDE reads. */
export const sdeNetworkOptions = {
  fullStd: boolean({
    description:
      "With gSDE: whether each feature has a deviation for each action, rather than one.",
    default: true,
  }),
  useExpln: boolean({
    description: "With gSDE: whether deviations above 1 grow only logarithmically.",
    default: false,
  }),
};
