import { FormatError, randomSeed, readingPart, type Serializable } from "../../../core/index.js";
import { resolveOptions, saveOptions, without } from "../../../core/options/index.js";
import { inRowMajor } from "../../../host/python/strided.js";
import { ALGORITHMS, type ModelClass, type PolicyName } from "../../../lib/index.js";
import { toPlain } from "../python/plain.js";
import type { Tensor } from "../python/torch.js";
import type { Sb3Archive } from "./archive.js";
import { argumentsIn, type Arguments } from "./arguments.js";
import { countOf, readHyperparameters } from "./hyperparameters.js";
import { identify } from "./identify.js";
import { checkNotNormalized } from "./missing-statistics.js";
import { importLearner, type OptimizerOptions } from "./optimizer-state.js";
import { translateNetwork } from "./options.js";
import { importPreprocessing, type EnvSetup } from "./preprocessing.js";
import { readActionSpace, readSpace } from "./spaces.js";
import { SavedWeights } from "./weights.js";

export interface ImportedModel {
  readonly Class: ModelClass;
  readonly state: Serializable;
  readonly warnings: readonly string[];
  /** Options that only training needs and that could not be read, and why. */
  readonly unread: ReadonlyMap<string, string>;
}

/** Translates an SB3 model into the `state` of one of our checkpoints, as docs/saving.md describes it. */
export async function readModelState(
  archive: Sb3Archive,
  envSetup: EnvSetup,
  envId: string | undefined,
): Promise<ImportedModel> {
  const warnings: string[] = [];
  const read = <Value>(name: string, convert: (saved: unknown) => Value): Value => {
    const saved = archive.get(name);
    return readingPart(name, () => convert(saved));
  };
  const savedKwargs = read("policy_kwargs", (saved) => argumentsIn(toPlain(saved)));
  const named = identify(archive, savedKwargs);
  const Class = ALGORITHMS[named.algorithm];
  const schema = Class.optionSchema;
  const { title } = schema;
  const actionSpace = read("action_space", readActionSpace);
  const network = translateNetwork(
    title,
    named.policy,
    networkKwargs(savedKwargs, archive, actionSpace.type === "Box"),
  );

  const observed = read("observation_space", readSpace);
  const divides = savedKwargs.normalize_images !== false;
  const images = {
    hasCnn: !network.policy.startsWith("Mlp"),
    divides,
    takesAny: !divides || !!argumentsIn(savedKwargs.features_extractor_kwargs).normalized_image,
  };
  if (envSetup.vecNormalize === undefined) await checkNotNormalized(archive, observed.space);
  const { layout, preprocessing } = importPreprocessing(archive, observed, images, envSetup);

  const weights = new SavedWeights(await readTensors(archive, title), layout);
  const policyKwargs = {
    ...network.policyKwargs,
    ...layout.imageOptions,
    netArch: weights.netArch(),
  };
  const { options: given, unread } = readHyperparameters(
    archive,
    schema,
    policyKwargs,
    savedKwargs,
  );
  const options = resolveOptions(schema, { ...given, normalize: false });
  const spaces = { observationSpace: preprocessing.outputSpace, actionSpace };
  const specs = Class.parametersFor(network.policy as PolicyName, spaces, options);
  weights.checkMatches(specs);
  if (weights.isSplit) {
    warnings.push(
      "Its actor and critic share layers. Here each has a copy, which acts alike but trains apart.",
    );
  }

  const imported = {
    algorithm: title,
    parameters: specs,
    weights,
    policyKwargs: options.policyKwargs as OptimizerOptions,
  };
  const learner =
    !unread.has("policyKwargs.optimizer") &&
    (await importLearner(archive, imported, (warning) => warnings.push(warning)));
  const parameters = specs.map(
    (spec) => [spec.name, { shape: [...spec.shape], data: weights.parameter(spec) }] as const,
  );
  const state = {
    algorithm: title,
    policy: network.policy,
    envId,
    options: saveOptions(options, [...unread.keys()]),
    preprocessing: preprocessing.save(),
    actionSpace: actionSpace.toJSON(),
    parameters: Object.fromEntries(parameters),
    random: { seed: (options.seed as number | null) ?? randomSeed(), streams: {} },
    log: { episodes: { rewards: [], lengths: [], successes: [] }, iterations: 0, seconds: 0 },
    engine: undefined,
    training: {
      progress: progressOf(archive),
      usesMasks: false,
      trainer: learner ? { learner } : undefined,
    },
  };
  return { Class, state, warnings, unread };
}

/** Without what the algorithm puts there itself, and what the weights will show. */
function networkKwargs(saved: Arguments, archive: Sb3Archive, isContinuous: boolean): Arguments {
  const unset = Object.keys(saved).filter((name) => saved[name] === null);
  const offPolicy = archive.has("buffer_size") ? ["share_features_extractor"] : [];
  const ignored = isContinuous ? [] : ["squash_output"];
  return without(saved, "use_sde", ...unset, ...offPolicy, ...ignored);
}

async function readTensors(archive: Sb3Archive, algorithm: string): Promise<Map<string, Tensor>> {
  const file = (await archive.torchFile("policy"))!;
  // torch.compile puts the module that it was given under this name.
  const tensors = new Map(
    Array.from(
      readingPart("policy.pth", () => file.tensors()),
      ([name, tensor]) => [name.replace(/(?<=^|\.)(_orig_mod\.)+/g, ""), tensor],
    ),
  );
  if (algorithm === "ARS") {
    // Before 1.7, a linear policy's layer had no number.
    return new Map(
      [...tensors].map(([name, tensor]) => [name.replace(/^action_net\.(?=\D)/, "$&0."), tensor]),
    );
  }
  if (!["SAC", "TQC", "CrossQ"].includes(algorithm)) return tensors;
  // They keep this one apart, and not at all where the entropy's weight is fixed.
  const learned = (await archive.torchFile("pytorch_variables"))?.tensors().get("log_ent_coef");
  if (!learned && typeof archive.get("ent_coef") === "string") {
    throw new FormatError('it lacks the weights "log_ent_coef".');
  }
  const unused = { ...inRowMajor(new Float32Array(1), [1]), id: "" };
  return tensors.set("log_ent_coef", learned ? { ...learned, id: "" } : unused);
}

function progressOf(archive: Sb3Archive): Serializable {
  const total = countOf(archive, "_total_timesteps");
  return {
    timesteps: countOf(archive, "num_timesteps"),
    episodes: countOf(archive, "_episode_num"),
    budget: total > 0 ? { timesteps: total, episodes: Infinity } : undefined,
  };
}
