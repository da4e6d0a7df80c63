// Layers that an algorithm or an extra loss writes as code, with a custom network's builder.
import { actionSize } from "../../core/acting/env-actions.js";
import { slotDtype } from "../../core/acting/observation-fit.js";
import { EngineError, UsageError, type Shape } from "../../core/index.js";
import { createEngine } from "../../compiler/create-engine.js";
import type { Slot, SlotDtype, tf } from "../../compiler/index.js";
import { dryRun } from "../../compiler/trace/trace.js";
import { NetworkBuilder } from "../../policies/custom/builder.js";
import { Observations, type ObservationTensors } from "../../policies/custom/observation.js";
import type { Network, NetworkSetup } from "../../policies/networks.js";
import type { ParameterSpec, Weights } from "../../policies/parameters.js";
import type { PolicyInput, Spaces } from "../../policies/policy.js";
import type { InputShape } from "../acting/input-slots.js";

export type Resolve = (spec: ParameterSpec) => tf.Tensor;
type Zeros = (shape: Shape, dtype?: SlotDtype) => tf.Tensor;

const ROWS = 2;

/**
 * A network of your own beside the one that acts, such as a value function or a discriminator. Its
 * parameters' names begin with `name`. An update calls it with a batch's `input`, and any actions.
 */
export function network<Output>(
  setup: NetworkSetup,
  name: string,
  forward: (
    observation: ObservationTensors,
    net: NetworkBuilder,
    actions: tf.Tensor,
    input: PolicyInput,
  ) => Output,
): Network<[input: PolicyInput, actions?: tf.Tensor], Output> {
  const run = (input: PolicyInput, actions: tf.Tensor | undefined, resolve: Resolve): Output => {
    const { observation, net } = builderFor(setup, {}, input, `${name}.`, resolve);
    return forward(observation, net, actions!, input);
  };
  return {
    parameters: declaredParameters((zeros, resolve) => {
      run(exampleInput(setup, zeros), zeros([ROWS, actionSize(setup.actionSpace)]), resolve);
    }),
    apply: (weights, input, actions) => run(input, actions, resolverOf(name, weights)),
  };
}

export function builderFor(
  spaces: Spaces,
  { policyKwargs }: { readonly policyKwargs?: { readonly normalizeImages?: boolean } },
  input: PolicyInput,
  prefix: string,
  resolve: Resolve,
): { observation: ObservationTensors; net: NetworkBuilder } {
  const dividesImages = policyKwargs?.normalizeImages ?? true;
  const observations = new Observations(spaces.observationSpace, input.observations, dividesImages);
  return {
    observation: observations.encoded,
    net: new NetworkBuilder({ spaces, observations, prefix, resolve }),
  };
}

export function resolverOf(owner: string, weights: Weights): Resolve {
  return ({ name }) => {
    if (name in weights) return weights[name];
    throw new UsageError(
      `${owner} now declares "${name}", which it did not when the model was made. It must do the same on every call.`,
    );
  };
}

/** The parameters that `run` resolves. It is traced, or if only the tfjs engine can run it, run on zeros. */
export function declaredParameters(run: (zeros: Zeros, resolve: Resolve) => void): ParameterSpec[] {
  const specs = new Map<string, ParameterSpec>();
  const runWith = (zeros: Zeros): void =>
    run(zeros, (spec) => (specs.set(spec.name, spec), zeros(spec.shape)));
  try {
    dryRun(({ read }) => runWith((shape, dtype = "float32") => read({ shape, dtype } as Slot)));
  } catch (error) {
    if (!(error instanceof EngineError)) throw error;
    const engine = createEngine("tfjs");
    try {
      engine.record(({ read }) => runWith((shape, dtype) => read(engine.slot(shape, dtype))));
    } finally {
      engine.dispose();
    }
  }
  return [...specs.values()];
}

export function exampleInput(
  { observationSpace, stateSize }: InputShape,
  zeros: Zeros,
): PolicyInput {
  return {
    observations: observationSpace.leaves.map(({ space }) =>
      zeros([ROWS, space.size], slotDtype(space)),
    ),
    memory: stateSize
      ? { state: zeros([ROWS, stateSize]), episodeStarts: zeros([ROWS]) }
      : undefined,
  };
}
