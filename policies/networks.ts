import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import type { Shape } from "../core/arrays.js";
import type { tf } from "../compiler/tf.js";
import type { PolicyName } from "./architecture.js";
import { constant } from "./initializers.js";
import type { ParameterSpec, Weights } from "./parameters.js";
import type { Acting, Policy, PolicyInput, Spaces } from "./policy.js";

/** Parameters that one optimizer trains, and the pure function of them that an update calls. */
export interface Network<Inputs extends unknown[] = never, Output = unknown> {
  readonly parameters: readonly ParameterSpec[];
  /** A copy that trails them. See `withTarget`. */
  readonly target?: readonly ParameterSpec[];
  apply(weights: Weights, ...inputs: Inputs): Output;
  /** What `model.inspect` shows, such as probabilities and values. `weights` are the whole model's. */
  describe?(weights: Weights, input: PolicyInput): Record<string, tf.Tensor>;
}

/** What every network that acts gives. */
export interface ActingOutput {
  /** `[batch, size]`: its last hidden layer. */
  readonly features: tf.Tensor;
  /** `[sequences, stateSize]`, after the last step, if it has a state. */
  readonly state?: tf.Tensor;
}

/** The network that chooses a model's actions. */
export interface ActingNetwork<Output extends ActingOutput = ActingOutput>
  extends Network<[input: PolicyInput], Output>, Acting {}

export type Networks = Readonly<Record<string, Network>>;

/** What a model's networks are built for. */
export interface NetworkSetup extends Spaces {
  /** The algorithm's name, for errors. */
  readonly algorithm: string;
  /** What the user asked for, such as `"MlpPolicy"`. */
  readonly policyName: PolicyName;
  /** The share of random actions when a greedy network is asked to sample. */
  readonly samplingRate: () => number;
}

/** Adds a target network. `critic.x` gets a copy `critic_target.x`, which starts with the same values. */
export function withTarget<Kind extends Network>(network: Kind): Kind {
  const target = network.parameters.map((spec) => ({
    ...spec,
    name: spec.name.replace(/^[^.]+/, "$&_target"),
    copyOf: spec.name,
  }));
  return { ...network, target };
}

/** One trained tensor as a network of its own, such as the logarithm of SAC's entropy weight. */
export function parameter(
  name: string,
  shape: Shape,
  start = 0,
  more: Pick<ParameterSpec, "afterDataset"> = {},
): Network<[], tf.Tensor> {
  return {
    parameters: [{ name, shape, initialize: constant(start), ...more }],
    apply: (weights) => weights[name],
  };
}

/** A builder's part of `policyKwargs`. `key` is one that only the right `bundle` of options has. */
export function kwargsOf<Kwargs extends object>(
  { algorithm }: NetworkSetup,
  options: { readonly policyKwargs: Kwargs },
  key: keyof Kwargs & string,
  bundle: string,
): Kwargs {
  if (options?.policyKwargs && key in options.policyKwargs) return options.policyKwargs;
  throw new OptionError(
    `${algorithm}'s network needs policyKwargs.${key}. Put ...${bundle} among the algorithm's ` +
      `options, and pass the options on, as in networks: (setup, options) => ({ … }).`,
  );
}

/** A model's networks as one policy. The first that can act is the one that does. Its data may bring `more`. */
export function joinNetworks(setup: NetworkSetup, own: Networks, more: Networks = {}): Policy {
  const { algorithm, observationSpace, actionSpace, normActions, normReward } = setup;
  const refuse = (what: string): never => {
    throw new OptionError(`${algorithm}'s networks() ${what}.`);
  };
  const example = "such as { policy: actorCritic(setup, options) }";
  if (typeof own !== "object" || !own || "apply" in own) {
    refuse(`must return an object with a name for each network, ${example}`);
  }
  const taken = Object.keys(more).find((name) => name in own);
  if (taken) refuse(`gave one the name "${taken}", which its data uses. Give it another`);
  const networks = { ...own, ...more };
  const all = Object.values(networks);
  for (const [name, network] of Object.entries(networks)) {
    if (typeof network?.apply !== "function" || !Array.isArray(network.parameters)) {
      refuse(`gave ${inspect(network)} as "${name}", but a network has parameters and apply()`);
    }
    if (network.parameters.length === 0) refuse(`gave "${name}" no parameters to train`);
  }
  const parameters = all.flatMap(({ parameters, target = [] }) => [...parameters, ...target]);
  const names = new Set<string>();
  for (const { name } of parameters) {
    if (names.has(name)) refuse(`has two parameters named "${name}". Give each its own name`);
    names.add(name);
  }
  const actingName =
    Object.keys(networks).find((name) => "act" in networks[name]) ??
    refuse(`gave none that can choose actions. Include one, ${example}`);
  const acting = networks[actingName] as ActingNetwork;
  const { noise, stateSize, actorStateSize, act, collect, choices } = acting;
  return {
    ...{ observationSpace, actionSpace, normActions, normReward, parameters, networks, actingName },
    ...{ noise, stateSize, actorStateSize, act, collect, choices },
    describe: (weights, input) =>
      all.reduce((known, network) => ({ ...known, ...network.describe?.(weights, input) }), {}),
  };
}
