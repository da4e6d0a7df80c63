import { FormatError, messageOf } from "../../../core/index.js";
import { resolveOptions, type OptionSchema } from "../../../core/options/index.js";
import { toPlain } from "../python/plain.js";
import { PyObject, entriesOf, isCallOf, nameOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";
import { counterpart, type Arguments } from "./arguments.js";
import { translateOptimizer, translateReplayBuffer, withSb3Meanings } from "./options.js";
import { readSchedule } from "./schedules.js";

/** A file does not choose what is printed, or where logs are written. */
const NOT_IMPORTED = ["policyKwargs", "verbose", "tensorboardLog", "logDir", "replayBufferKwargs"];

const SAVED_AS: Readonly<Record<string, string | undefined>> = { deltaStd: "delta_std_schedule" };

type Reader = (value: unknown, archive: Sb3Archive) => unknown;

/** For the options that are not plain values in the file. */
const READERS: Readonly<Record<string, Reader | undefined>> = {
  learningRate: (value) => readSchedule(value),
  deltaStd: (value) => readSchedule(value),
  clipRange: (value) => readSchedule(value),
  clipRangeVf: (value) => readSchedule(value),
  maxGradNorm: (value) => Math.min(toPlain(value) as number, 1e30),
  trainFreq: readTrainFreq,
  actionNoise: readActionNoise,
};

export interface Hyperparameters {
  readonly options: Arguments;
  /** What only training needs and could not be read: the option's name, and why. */
  readonly unread: ReadonlyMap<string, string>;
}

/** The options of a saved model. `network` holds its `policyKwargs`, but for the optimizer. */
export function readHyperparameters(
  archive: Sb3Archive,
  schema: OptionSchema,
  network: Arguments,
  savedKwargs: Arguments,
): Hyperparameters {
  const unread = new Map<string, string>();
  const attempt = (name: string, read: () => Arguments): Arguments => {
    try {
      const options = read();
      resolveOptions(schema, options);
      return options;
    } catch (error) {
      unread.set(name, messageOf(error));
      return {};
    }
  };

  const options: Record<string, unknown> = {};
  for (const name of Object.keys(schema.properties)) {
    const saved =
      SAVED_AS[name] ?? name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
    if (NOT_IMPORTED.includes(name) || !archive.has(saved)) continue;
    const read = (): Arguments => {
      const value = archive.get(saved);
      if (value === null) return {};
      if (name !== "replayBufferClass")
        return { [name]: (READERS[name] ?? toPlain)(value, archive) };
      return translateReplayBuffer(value, toPlain(archive.get("replay_buffer_kwargs")));
    };
    Object.assign(options, attempt(name, read));
  }
  // A2C writes its RMSprop among these arguments, so no class there means Adam.
  if (schema.title === "A2C") options.useRmsProp = false;
  const { policyKwargs: optimizer } = attempt("policyKwargs.optimizer", () => ({
    policyKwargs: translateOptimizer(schema.title, savedKwargs),
  }));
  options.policyKwargs = { ...network, ...(optimizer as Arguments) };
  return {
    options: withSb3Meanings(schema.title, options, countOf(archive, "n_envs") || 1),
    unread,
  };
}

/** One of the model's counters, or 0 if it has none. */
export function countOf(archive: Sb3Archive, name: string): number {
  const value = toPlain(archive.get(name));
  const count = typeof value === "number" ? Math.ceil(value) : 0;
  return Number.isSafeInteger(count) && count > 0 ? count : 0;
}

function readTrainFreq(value: unknown): unknown {
  if (!isCallOf(value, "TrainFreq")) return toPlain(value);
  const [count, member] = value.args;
  const unit = member instanceof PyObject ? member.args.at(-1) : member;
  return unit === "step" ? toPlain(count) : toPlain([count, unit]);
}

function readActionNoise(given: unknown): unknown {
  const noise = isCallOf(given, "VectorizedActionNoise")
    ? entriesOf(given).get("_base_noise")
    : given;
  if (!(noise instanceof PyObject)) throw new FormatError(`it is ${nameOf(noise)}.`);
  const type = counterpart("action_noise", noise.type, {
    NormalActionNoise: "normal",
    OrnsteinUhlenbeckActionNoise: "ornsteinUhlenbeck",
  });
  const read = (name: string): unknown => toPlain(entriesOf(noise).get(name));
  const drift = type === "normal" ? {} : { theta: read("_theta"), dt: read("_dt") };
  return { type, sigma: read("_sigma"), mean: read("_mu"), ...drift };
}
