import type { Wrapping } from "../../core/acting/wrapping.js";
import { isRecord, randomSeed } from "../../core/index.js";
import type { Preprocessing } from "../../core/transforms/preprocessing.js";
import type { PolicyName } from "../../policies/architecture.js";
import type { Policy } from "../../policies/policy.js";
import type { VecEnv } from "../../vec-env/vec-env.js";
import { wrappingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import { resolveOptions, restoreOptions, saveOptions } from "../../core/options/index.js";
import { ParameterStore, matchParameters } from "../parameters/parameter-store.js";
import type { GivenParameters } from "../parameters/parameter-store.js";
import { markUnchanging } from "../storage/index.js";
import { RandomStreams } from "../training/random-streams.js";
import {
  CUSTOM_POLICY,
  newCustomPart,
  savedCustomPart,
  withCustomPart,
} from "./custom/custom-part.js";
import type { CustomPart } from "./custom/custom-part.js";
import { takeCode, type PolicySource } from "./custom/given-code.js";
import { prepareImages } from "./image-observations.js";
import type { ModelOptions } from "./model-options.js";
import { followOptions, networkSpaces, newPreprocessing } from "./normalizing.js";
import { asDamage, withPadding, type ModelState, type SavedModel } from "./saved-model.js";
import type { ParameterSpec } from "../../policies/parameters.js";
import { EXTRA_PREFIX } from "../learner/extra-loss.js";
import { createPolicy, withSavedExtraLoss } from "./create-policy.js";

/** What a model starts from, whether it is new or loaded. */
export interface ModelParts<Options = ModelOptions> {
  /** Its name. */
  readonly algorithm: string;
  options: Options;
  /** Options that were functions when the model was saved. */
  missingFunctions: string[];
  preprocessing: Preprocessing;
  /** Of the env that it was last given. */
  wrapping: Wrapping | undefined;
  policyName: PolicyName | typeof CUSTOM_POLICY;
  custom: CustomPart | undefined;
  policy: Policy;
  store: ParameterStore;
  random: RandomStreams;
}

/** What it takes to build, save and restore an algorithm's networks. */
export type NetworkRecipe = Parameters<typeof createPolicy>[0];

export function newParts<Options extends ModelOptions>(
  algorithm: NetworkRecipe,
  source: PolicySource,
  env: VecEnv,
  given: unknown,
): ModelParts<Options> {
  const { code, options: plain } = takeCode(source, given);
  const options = resolveOptions(algorithm.optionSchema, plain) as Options;
  prepareImages(env, source, options.policyKwargs);
  const prepare = (readsRaw: boolean) => {
    const preprocessing = newPreprocessing(env, options, source, readsRaw);
    const spaces = networkSpaces(preprocessing, env.actionSpace, options);
    return { preprocessing, spaces, custom: code && newCustomPart(code, spaces, options) };
  };
  const first = prepare(false);
  const { preprocessing, spaces, custom } = first.custom?.readsRaw ? prepare(true) : first;
  const policyName = (code?.isWholePolicy ? CUSTOM_POLICY : source) as PolicyName;
  const policy = createPolicy(
    algorithm,
    { ...spaces, policyName },
    withCustomPart(options, custom),
    () => parts.options,
  );
  followOptions(preprocessing, options, policy);
  const random = new RandomStreams(options.seed ?? randomSeed());
  const store = new ParameterStore(policy.parameters);
  store.initialize(random.seed);
  const parts: ModelParts<Options> = {
    algorithm: algorithm.optionSchema.title,
    options,
    missingFunctions: [],
    preprocessing,
    wrapping: wrappingOf(env),
    policyName,
    custom,
    policy,
    store,
    random,
  };
  return parts;
}

/** The entries of a checkpoint that `restoreParts` reads. */
export function saveParts(
  algorithm: NetworkRecipe,
  parts: ModelParts<ModelOptions>,
): Omit<ModelState, "algorithm" | "envId" | "log" | "engine" | "training"> {
  const { policyName, custom, options, missingFunctions, preprocessing, policy, store, random } =
    parts;
  const { plain, dropped } = withoutUnsaved(algorithm, options);
  const parameters = store.get();
  for (const { data } of Object.values(parameters)) markUnchanging(data);
  return withPadding({
    policy: policyName,
    ...(custom?.graph && { graph: custom.graph }),
    options: saveOptions(plain, [...missingFunctions, ...dropped]),
    preprocessing: preprocessing.save(),
    actionSpace: policy.actionSpace.toJSON(),
    ...(parts.wrapping && { wrapping: parts.wrapping }),
    parameters,
    random: random.getState(),
  });
}

export function restoreParts<Options extends ModelOptions>(
  algorithm: NetworkRecipe,
  saved: SavedModel,
  given: unknown,
): ModelParts<Options> {
  const { state, preprocessing, actionSpace } = saved;
  const { options: stored, missing } = restoreOptions(algorithm.optionSchema, state.raw("options"));
  // Whatever the file says, a stored path is never imported or read.
  const { plain: options, dropped } = withoutUnsaved(algorithm, stored);
  const random = new RandomStreams(0);
  random.setState(state.part("random"));
  const spaces = networkSpaces(preprocessing, actionSpace, options as Options);
  const { code } = takeCode(isRecord(given) && given.policy, given);
  const custom = savedCustomPart(saved, code, spaces, options as Options);
  const policyName = saved.policy as PolicyName;
  const parameters = state.raw("parameters") as GivenParameters;
  const own = asDamage(() =>
    createPolicy(
      algorithm,
      { ...spaces, policyName },
      withCustomPart(options as Options, custom),
      () => parts.options,
    ),
  );
  const policy = withSavedExtraLoss(
    own,
    parameters,
    options as Options,
    (given as { extraLoss?: unknown } | undefined)?.extraLoss,
  );
  const store = asDamage(() => {
    followOptions(preprocessing, options as Options, policy);
    // Only once the file is seen to hold these parameters is memory set aside for them.
    const isSaved = ({ name }: ParameterSpec): boolean =>
      name in parameters || !name.startsWith(EXTRA_PREFIX);
    matchParameters(policy.parameters.filter(isSaved), parameters, true);
    const store = new ParameterStore(policy.parameters);
    store.initialize(
      random.seed,
      store.specs.filter((spec) => !isSaved(spec)),
    );
    for (const { name } of store.specs.filter(isSaved)) store.view(name).set(parameters[name].data);
    return store;
  });
  const parts: ModelParts<Options> = {
    algorithm: algorithm.optionSchema.title,
    options: options as Options,
    missingFunctions: [...missing, ...dropped],
    preprocessing,
    wrapping: saved.wrapping,
    policyName,
    custom,
    policy,
    store,
    random,
  };
  return parts;
}

function withoutUnsaved(
  { optionSchema: { properties } }: NetworkRecipe,
  options: Readonly<Record<string, unknown>>,
): { plain: object; dropped: string[] } {
  const dropped = Object.keys(properties).filter(
    (name) => properties[name].isUnsaved && options[name] !== null,
  );
  const nulls = Object.fromEntries(dropped.map((name) => [name, null]));
  return { plain: Object.freeze({ ...options, ...nulls }), dropped };
}
