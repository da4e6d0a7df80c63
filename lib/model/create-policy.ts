import { OptionError, SpaceError, inspect, sameShape } from "../../core/index.js";
import { isEntities } from "../../core/spaces/entities.js";
import { constant } from "../../policies/initializers.js";
import { joinNetworks, type NetworkSetup } from "../../policies/networks.js";
import type { ParameterSpec } from "../../policies/parameters.js";
import type { Policy } from "../../policies/policy.js";
import { hasEpsilon } from "../data/epsilon.js";
import { EXTRA_LOSS, EXTRA_PREFIX, extraLossParameters } from "../learner/extra-loss.js";
import type { ExtraLoss } from "../learner/extra-loss.js";
import type { GivenParameters } from "../parameters/parameter-store.js";
import type { Algorithm } from "./algorithm.js";
import type { ModelOptions } from "./model-options.js";

type Options = Readonly<Record<string, unknown>>;

/** An algorithm's networks, with the layers of any `extraLoss`. It allocates nothing by their size. */
export function createPolicy(
  algorithm: Pick<Algorithm, "optionSchema" | "networks"> & Partial<Pick<Algorithm, "data">>,
  given: Omit<NetworkSetup, "algorithm" | "samplingRate">,
  options: ModelOptions,
  latestOptions: () => object = () => options,
): Policy {
  if (given.actionSpace.leaves.some(({ space }) => isEntities(space))) {
    throw new SpaceError(
      `The action space is ${given.actionSpace.toString()}, but Entities are for observations. ` +
        `To pick an entity, use a Discrete with an action mask.`,
    );
  }
  const samplingRate = (): number => {
    const latest = latestOptions();
    return hasEpsilon(latest) ? latest.explorationFinalEps : 0;
  };
  const setup = { ...given, algorithm: algorithm.optionSchema.title, samplingRate };
  const own = algorithm.networks(setup, options);
  const policy = joinNetworks(setup, own, algorithm.data?.networks?.(setup, options as never));
  return withExtraLayers(policy, declaredBy((options as Options).extraLoss, policy, options) ?? []);
}

/** A loaded model keeps the layers of its `extraLoss` with or without the function. One that had none may get some. */
export function withSavedExtraLoss(
  policy: Policy,
  saved: GivenParameters,
  options: Options,
  given: unknown,
): Policy {
  const kept = Object.entries(saved)
    .filter(([name]) => name.startsWith(EXTRA_PREFIX))
    .map(([name, { shape }]) => ({ name, shape, initialize: constant(0) }));
  const declared = declaredBy(given, policy, options);
  if (declared && kept.length > 0) checkSameLayers(kept, declared);
  return withExtraLayers(policy, declared ?? kept);
}

/** Refuses an `extraLoss` for a model that is built, unless it has that model's layers. */
export function checkExtraLoss(policy: Policy, options: Options): void {
  const declared = declaredBy(options.extraLoss, policy, options);
  if (declared) checkSameLayers(policy.networks[EXTRA_LOSS]?.parameters ?? [], declared);
}

function declaredBy(
  extraLoss: unknown,
  policy: Policy,
  options: Options,
): ParameterSpec[] | undefined {
  return typeof extraLoss === "function"
    ? extraLossParameters(extraLoss as ExtraLoss, policy, options)
    : undefined;
}

function checkSameLayers(had: readonly ParameterSpec[], declared: readonly ParameterSpec[]): void {
  const isSame = (spec: ParameterSpec, i: number): boolean =>
    spec.name === had[i].name && sameShape(spec.shape, had[i].shape);
  if (had.length === declared.length && declared.every(isSame)) return;
  const list = (specs: readonly ParameterSpec[]): string =>
    specs.map(({ name, shape }) => `${name} ${inspect(shape)}`).join(", ") || "none";
  throw new OptionError(
    `The extraLoss has the parameters ${list(declared)}, but the model's has ${list(had)}. Give ` +
      `the same function. A model that has none can be given one by load(path, { extraLoss }).`,
  );
}

function withExtraLayers(policy: Policy, parameters: readonly ParameterSpec[]): Policy {
  if (parameters.length === 0) return policy;
  const networks = { ...policy.networks, [EXTRA_LOSS]: { parameters, apply: () => undefined } };
  return { ...policy, networks, parameters: [...policy.parameters, ...parameters] };
}
