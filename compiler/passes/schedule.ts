import type { Graph, Step } from "../graph/index.js";
import { expandThinProducts } from "./expand-thin-products.js";
import { fuse } from "./fuse.js";
import { joinProducts } from "./join-products.js";
import { mergeEqual } from "./merge-equal.js";
import { protectInputs } from "./protect-inputs.js";
import { shareTransposes } from "./share-transposes.js";

/** Runs the passes that turn a traced graph into an engine's list of kernels. */
export function schedule(graph: Graph): Step[] {
  return protectInputs(fuse(mergeEqual(shareTransposes(expandThinProducts(joinProducts(graph))))));
}
