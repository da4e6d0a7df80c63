import type { Space } from "../../core/spaces/index.js";
import type { Policy } from "../../policies/policy.js";
import { tensorDtype, type tf } from "../../compiler/index.js";
import { maskLength } from "../../core/acting/action-masks.js";
import { slotDtype } from "../../core/acting/observation-fit.js";
import { captureGraph } from "../../compiler/portable/capture.js";
import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import type { Sources } from "../../compiler/portable/record-calls.js";
import { VALUE_OUTPUTS, takeJudgement } from "../acting/inspection.js";

/** Begins the name of a graph's output that is a named activation. */
export const ACTIVATION = "activation.";

export interface PolicyGraphOptions {
  /** Adds the input `actionMasks`, `[rows, mask length]`, with 1 where an action is allowed. */
  masked?: boolean;
  /** Adds the input `noise`, `[rows, policy.noise.size]`, and the output `sampledActions`. */
  samples?: boolean;
  /** Adds the outputs of `Policy.describe`, such as `probabilities` and `value`. */
  describes?: boolean;
  /** Adds what `agent.decide` reads: `probabilities`, and for `"all"` any `values`, in the network's units. */
  judges?: "actor" | "all";
  /** Leaves a critic's own core out of the graph and its `state`, unless another option needs it. */
  actorOnly?: boolean;
}

/**
 * One step of any policy as plain data, with only the parameters that it reads. The inputs are
 * `observation` (for a Dict or Tuple, `observation.<path>` for each leaf), flat and as the network
 * sees it, and for a recurrent policy `state` and `episodeStarts`. The outputs are `actions`, the
 * most likely ones as in `Decision`, and for a recurrent policy `nextState`.
 */
export function policyGraph(
  policy: Policy,
  options: PolicyGraphOptions = {},
  valueUnit = 1,
): PortableGraph {
  const skipsCritic = options.actorOnly && !options.describes && options.judges !== "all";
  const stateSize = (skipsCritic && policy.actorStateSize) || policy.stateSize;
  const graph = captureGraph((sources) => {
    const weights = Object.fromEntries(
      policy.parameters.map(({ name, shape }) => [name, sources.parameter(name, shape)]),
    );
    const input = {
      observations: observationInputs(sources, policy.observationSpace),
      actionMasks: options.masked
        ? sources.input("actionMasks", [maskLength(policy.actionSpace)])
        : undefined,
      memory:
        stateSize > 0
          ? {
              state: sources.input("state", [stateSize]),
              episodeStarts: sources.input("episodeStarts", []),
            }
          : undefined,
    };
    const noise = options.samples && sources.input("noise", [policy.noise.size]);
    const { actions, state } = policy.act(weights, input);
    const described = (options.describes && policy.describe?.(weights, input)) || {};
    for (const name of VALUE_OUTPUTS) {
      if (name in described && valueUnit !== 1) described[name] = described[name].mul(valueUnit);
    }
    return {
      ...described,
      ...(options.judges && takeJudgement(policy, weights, input, options.judges === "all")),
      ...(noise && { sampledActions: policy.act(weights, input, noise).actions }),
      ...(state && { nextState: state }),
      actions,
    };
  });
  const read = new Set(
    [graph.outputs, ...graph.nodes.map(({ inputs }) => inputs)].flatMap(Object.values<number>),
  );
  const parameters = Object.entries(graph.parameters).filter(([, tensor]) => read.has(tensor));
  return { ...graph, parameters: Object.fromEntries(parameters) };
}

export function observationNames(space: Space): string[] {
  return space.leaves.map(({ path }) => (path === "" ? "observation" : `observation.${path}`));
}

/** An input for each leaf, as programs see it: `[rows, size]`, with bytes as floats. */
export function observationInputs(sources: Sources, space: Space): tf.Tensor[] {
  return observationNames(space).map((name, i) => {
    const leaf = space.leaves[i].space;
    return sources.input(name, [leaf.size], tensorDtype(slotDtype(leaf)));
  });
}
