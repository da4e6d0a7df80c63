import type { ResolvedAll } from "../../model/model-options.js";
import { integer, needs, number } from "../../../core/options/index.js";
import { aboveZero } from "../../model/option-needs.js";

/** The options of K-FAC, which is ACKTR's optimizer. */
export const kfacOptions = {
  kfacClip: number({
    description:
      "The trust region: the most that a step δ may have of δᵀFδ, twice its KL divergence.",
    default: 0.001,
    minimum: 1e-12,
    maximum: 1e12,
  }),
  damping: number({
    description: "Added to every eigenvalue of the Fisher matrix.",
    default: 0.01,
    minimum: 1e-12,
  }),
  momentum: number({
    description: "The decay rate of the average of recent steps.",
    default: 0.9,
    minimum: 0,
    exclusiveMaximum: 1,
  }),
  statsDecay: number({
    description: "The decay rate of the Kronecker factors.",
    default: 0.99,
    minimum: 0,
    maximum: 0.9999,
  }),
  kfacUpdate: integer({
    description: "The most updates between eigendecompositions. Eigenvalues follow every update.",
    default: 100,
    minimum: 1,
  }),
  kfacBlockSize: integer({
    description: "A larger Kronecker factor is split into blocks of at most this size.",
    default: 128,
    minimum: 1,
    maximum: 1024,
  }),
  coldIter: integer({
    description: "How many updates follow the plain gradient, before K-FAC takes over.",
    default: 10,
    minimum: 0,
    maximum: 1_000_000,
  }),
  maxGradNorm: needs(
    number({
      description: "In the first coldIter updates, a longer gradient is scaled down to this norm.",
      default: 0.5,
      minimum: 1e-12,
      maximum: 1e12,
    }),
    aboveZero("coldIter"),
  ),
};

export type KfacOptions = ResolvedAll<typeof kfacOptions>;
