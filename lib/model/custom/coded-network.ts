import { EngineError, OptionError, UsageError, mapValues } from "../../../core/index.js";
import { collectActivations } from "../../../policies/activations.js";
import { runNetwork } from "../../../policies/custom/custom-network.js";
import type {
  CustomModule,
  CustomNetwork,
  Outputs,
} from "../../../policies/custom/custom-network.js";
import { Observations } from "../../../policies/custom/observation.js";
import type { ParameterSpec } from "../../../policies/parameters.js";
import type { Spaces } from "../../../policies/policy.js";
import { tf } from "../../../compiler/tf.js";
import { createEngine } from "../../../compiler/create-engine.js";
import { captureGraph } from "../../../compiler/portable/capture.js";
import type { PortableGraph } from "../../../compiler/portable/portable-graph.js";
import type { Captured } from "../../../compiler/portable/record-calls.js";
import { findRowMixing } from "../../../compiler/portable/row-mixing.js";
import { ACTIVATION, observationInputs } from "../policy-graph.js";
import { checkLoadable } from "./read-graph.js";

export const TRIAL_ROWS = 2;

export interface CodedOptions {
  isWholePolicy: boolean;
  normalizeImages: boolean;
  /** Whether the engine runs code eagerly, so that a network need not be traceable. */
  isEager: boolean;
}

/** Traces a user's network to learn its parameters and sizes. Programs then call the code itself. */
export function codedNetwork(
  network: CustomNetwork,
  spaces: Spaces,
  { isWholePolicy, normalizeImages, isEager }: CodedOptions,
): { module: CustomModule; graph?: PortableGraph; readsRaw: boolean } {
  let readsRaw = false;
  const run = (
    leaves: readonly tf.Tensor[],
    prefix: string,
    resolve: (spec: ParameterSpec) => tf.Tensor,
  ): Outputs => {
    const observations = new Observations(spaces.observationSpace, leaves, normalizeImages);
    const outputs = runNetwork(
      network,
      isWholePolicy,
      { spaces, observations, prefix, resolve },
      leaves[0].shape[0],
    );
    readsRaw ||= observations.wasReadRaw;
    return outputs;
  };

  const specs = new Map<string, ParameterSpec>();
  let sizes: CustomModule["sizes"] = {};
  const probe: Captured = (sources) => {
    const { result, activations } = collectActivations(() =>
      run(observationInputs(sources, spaces.observationSpace), "", (spec) => {
        specs.set(spec.name, spec);
        return sources.parameter(spec.name, spec.shape);
      }),
    );
    sizes = mapValues(result as Record<string, tf.Tensor>, ({ shape }) => shape[1]!);
    const named = Object.entries(activations).map(([name, x]) => [ACTIVATION + name, x] as const);
    return { ...result, ...Object.fromEntries(named) };
  };

  const graph = isEager ? captureOrRun(probe) : checkedGraph(probe);
  if (graph) checkGivesLogits(graph, spaces);
  const instance: CustomModule["instance"] = (prefix) => ({
    parameters: Array.from(specs.values(), (spec) => ({ ...spec, name: prefix + spec.name })),
    apply: (weights, leaves) =>
      run(leaves, prefix, ({ name }) => {
        if (name in weights) return weights[name];
        throw new UsageError(
          `The custom network now declares "${name}", which it did not when the model was made. ` +
            `It must do the same on every call.`,
        );
      }),
  });
  return { module: { sizes, instance }, graph, readsRaw };
}

function checkedGraph(probe: Captured): PortableGraph {
  const graph = captureGraph(probe);
  const mixing = findRowMixing(graph);
  if (mixing) {
    throw new UsageError(
      `The custom network has a ${mixing} across the batch, so one env's action would depend on the ` +
        `others. Give the operation an axis other than 0, and do not combine [batch] with ` +
        `[batch, 1]. For batch statistics, use net.batchNorm.`,
    );
  }
  checkLoadable(graph);
  return graph;
}

/** Probabilities taken as logits would learn, but never choose between two by more than 73%. */
function checkGivesLogits({ nodes, outputs }: PortableGraph, { actionSpace }: Spaces): void {
  if (actionSpace.leaves.some(({ space }) => space.type === "Box")) return;
  const maker = (tensor: number): string | undefined => {
    const node = nodes.find(({ outputs }) => outputs.includes(tensor));
    return node?.kernel === "Reshape" || node?.kernel === "Cast"
      ? maker(node.inputs.x)
      : node?.kernel;
  };
  if (maker(outputs.scores) !== "Softmax") return;
  throw new OptionError(
    `The custom policy ends in a softmax, but must give logits or Q values: the algorithm turns ` +
      `those into probabilities itself. Remove the last activation.`,
  );
}

/** Code that reads its tensors, or uses an operation that we lack, still runs. It has no graph. */
function captureOrRun(probe: Captured): PortableGraph | undefined {
  try {
    return checkedGraph(probe);
  } catch (error) {
    if (!(error instanceof EngineError)) throw error;
  }
  runOnZeros(probe);
  return undefined;
}

/** Calls `compute` eagerly, on observations of zeros and parameters of ones. */
export function runOnZeros(compute: Captured): void {
  const program = createEngine("tfjs").compile([], [], () => {
    compute({
      rows: TRIAL_ROWS,
      input: (_name, shape, dtype) => tf.zeros([TRIAL_ROWS, ...shape], dtype),
      parameter: (_name, shape) => tf.ones([...shape]),
    });
    return [];
  });
  program.run();
}
