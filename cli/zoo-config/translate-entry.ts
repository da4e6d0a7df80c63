import { FormatError, inspect, readingPart, withoutUndefined } from "../../core/index.js";
import { without } from "../../core/options/index.js";
import { asVecNormalize } from "../../core/transforms/normalizer.js";
import { readLiteral } from "../../host/python/literal.js";
import { PyName, nameOf } from "../../host/python/values.js";
import { argumentsIn, inCamelCase, type Arguments } from "../../interop/import/sb3/arguments.js";
import {
  translateNetwork,
  translateOptimizer,
  translateReplayBuffer,
  withSb3Meanings,
} from "../../interop/import/sb3/options.js";
import { classesIn, translateWrappers } from "./wrappers.js";

/** They change where and how SB3 computes, and not what. */
const IGNORED = ["device", "optimize_memory_usage"];
const RECURRENT_PPO_DEFAULTS = { nSteps: 128, batchSize: 128 };
const NOISES = new Map([
  ["normal", "normal"],
  ["ornstein-uhlenbeck", "ornsteinUhlenbeck"],
]);

/** One entry of a zoo file as our settings. What it leaves out has SB3's default. */
export function translateEntry(algorithm: string, entry: Arguments): Arguments {
  const {
    nTimesteps,
    policy = "MlpPolicy",
    policyKwargs,
    normalize,
    envWrapper,
    envKwargs,
    noiseType,
    noiseStd,
    replayBufferClass,
    replayBufferKwargs,
    ...options
  } = inCamelCase(without(entry, ...IGNORED));
  checkNeedsNoPython(entry);
  const kwargs = dictIn("policy_kwargs", policyKwargs);
  const network = translateNetwork(algorithm, policyName(policy), kwargs);
  const isRecurrentPpo = algorithm === "PPO2" && network.policy.includes("Lstm");
  const settings = {
    ...(isRecurrentPpo && RECURRENT_PPO_DEFAULTS),
    ...withSb3Meanings(algorithm, options, Number(options.nEnvs ?? 1)),
    ...translateReplayBuffer(replayBufferClass, dictIn("replay_buffer_kwargs", replayBufferKwargs)),
    timesteps: nTimesteps,
    policy: network.policy,
    policyKwargs: { ...network.policyKwargs, ...translateOptimizer(algorithm, kwargs) },
    normalize: asVecNormalize(translateNormalize(normalize, "gamma" in options)),
    wrappers: envWrapper ? translateWrappers(envWrapper) : undefined,
    envOptions: envKwargs ? dictIn("env_kwargs", envKwargs) : undefined,
    actionNoise: noiseType ? translateNoise(noiseType, noiseStd) : undefined,
  };
  return withoutUndefined(settings);
}

/** The zoo takes a dict as YAML, or as Python in a string. */
function dictIn(name: string, value: unknown): Arguments {
  return readingPart(name, () => {
    const dict = argumentsIn(typeof value === "string" ? readLiteral(value) : value);
    if (name === "env_kwargs") JSON.stringify(dict, refuseNames);
    return dict;
  });
}

function refuseNames(_key: string, value: unknown): unknown {
  if (value instanceof PyName) throw new FormatError(`it needs Python's ${nameOf(value)}.`);
  return value;
}

function checkNeedsNoPython(entry: Arguments): void {
  for (const key of ["callback", "vec_env_wrapper"].filter((name) => entry[name])) {
    const names = classesIn(entry[key]).map(({ name }) => name);
    throw new FormatError(`its ${key} needs the Python class ${names.join(" and ")}.`);
  }
}

function policyName(policy: unknown): string {
  if (typeof policy === "string" && /^\w+$/.test(policy)) return policy;
  throw new FormatError(`its policy is the Python class ${inspect(policy)}.`);
}

/** The algorithm's gamma, if the entry has one, wins over the normaliser's own. */
function translateNormalize(normalize: unknown, hasGamma: boolean): unknown {
  if (normalize === undefined || normalize === null) return false;
  if (typeof normalize === "boolean") return normalize;
  // The zoo reads YAML 1.1, in which these words are booleans too.
  if (typeof normalize === "string" && /^(yes|no|on|off)$/i.test(normalize)) {
    return /^(yes|on)$/i.test(normalize);
  }
  return inCamelCase(without(dictIn("normalize", normalize), ...(hasGamma ? ["gamma"] : [])));
}

function translateNoise(type: unknown, sigma: unknown): Arguments {
  const ours = typeof type === "string" && NOISES.get(type.trim());
  if (ours) return { type: ours, sigma: typeof sigma === "string" ? Number(sigma) : sigma };
  throw new FormatError(
    `its noise_type is ${inspect(type)} but must be ${[...NOISES.keys()].join(" or ")}.`,
  );
}
