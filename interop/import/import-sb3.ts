import { CheckpointError, SteadyError, messageOf, OptionError } from "../../core/errors.js";
import { FormatError, LIMITS, inMebibytes } from "../../core/file-format.js";
import { inspect } from "../../core/inspect.js";
import * as option from "../../core/options/index.js";
import { isRecord } from "../../core/serializable.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { buffer, createReadStream, existsSync, join, parse } from "../../host/node.js";
import { emitWarning } from "../../host/platform.js";
import { openModelZip, reasonFor } from "../../host/zip/open-model.js";
import { toVecEnv } from "../../vec-env/dummy-vec-env.js";
import type { Env } from "../../vec-env/env.js";
import { isVecEnv } from "../../vec-env/vec-env.js";
import { preprocessingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import { SavedModel, type BaseModel, type EnvLike } from "../../lib/index.js";
import type { ImportedModel } from "./sb3/model-state.js";

/** A file's path, or its bytes. */
type FileSource = string | URL | Uint8Array;

/** What `importSb3` takes beside the algorithm's options, which override the saved ones. */
export interface ImportOptions {
  /**
   * The file that `VecNormalize.save` wrote, or false if there was none. For `name.zip` it is by
   * default `name/vecnormalize.pkl`, where the RL Baselines3 Zoo keeps it.
   */
  vecNormalize?: FileSource | false;
  /** The depth of the model's VecFrameStack. Statistics of single frames tell it themselves. */
  frameStack?: number;
  /** Where the env's images have their channels. Needed only if neither the file nor `env` shows it. */
  channelsOrder?: "first" | "last";
  /** Needed only to train on. */
  env?: EnvLike;
  /** The id that the model remembers if there is no `env`, such as `"gym:LunarLander-v3"`. */
  envId?: string;
  /** Is told what could not be carried over. By default that is a warning of the process. */
  onWarning?: (warning: string) => void;
}

const PICKLE = option.rule(
  "a path, bytes or false",
  (value) =>
    value === false ||
    value instanceof Uint8Array ||
    value instanceof URL ||
    option.allows(option.PATH, value),
);
const RULES = {
  vecNormalize: PICKLE,
  frameStack: option.COUNT,
  channelsOrder: option.choice(["first", "last"]),
  envId: option.text({ title: "an env's id" }),
  onWarning: option.FUNCTION,
};

/**
 * Reads a model that Stable-Baselines3 saved (PPO, A2C, DQN, SAC, TD3 or DDPG) or sb3-contrib did
 * (QRDQN, TQC, CrossQ, TRPO or ARS). It needs no Python, and runs nothing in the file.
 * The result acts as the original did, and can train on.
 */
export async function importSb3(
  source: FileSource,
  options: ImportOptions & Record<string, unknown> = {},
): Promise<BaseModel> {
  if (!isRecord(options) || "step" in options) {
    throw new OptionError(
      `importSb3 was given ${inspect(options)} but needs options, such as { env }.`,
    );
  }
  for (const [name, accepted] of Object.entries(RULES)) {
    if (options[name] !== undefined) option.checkOption("importSb3", name, options[name], accepted);
  }
  const {
    vecNormalize,
    frameStack,
    channelsOrder,
    envId,
    onWarning = (warning: string) => emitWarning(warning, "importSb3"),
    ...rest
  } = options;
  const isOneEnv = !isVecEnv(rest.env) && typeof (rest.env as Env)?.step === "function";
  const env =
    rest.env === undefined || isOneEnv ? (rest.env as Env | undefined) : toVecEnv(rest.env);
  const envSpace = isVecEnv(env) ? preprocessingOf(env).rawSpace : env?.observationSpace;
  const loadOptions = { ...rest, ...(env && { env }) };
  const path = source instanceof Uint8Array ? undefined : checkpointPath(source);
  const { Sb3Archive } = await import("./sb3/archive.js");
  const { readModelState } = await import("./sb3/model-state.js");

  const read = async (): Promise<ImportedModel & { saved: SavedModel }> => {
    const pickle = await readStatistics(vecNormalize ?? statisticsBeside(path));
    const envSetup = { vecNormalize: pickle, frameStack, channelsOrder, envSpace };
    const imported = await openModelZip(path ?? (source as Uint8Array), async (zip) =>
      readModelState(await Sb3Archive.read(zip), envSetup, envId),
    );
    return { ...imported, saved: new SavedModel(imported.state) };
  };
  const { Class, saved, warnings, unread } = await read().catch((cause: unknown) => {
    const reason = cause instanceof SteadyError ? messageOf(cause) : reasonFor(cause);
    throw new CheckpointError(`Cannot import ${path ?? "the model"}: ${reason}`, { cause });
  });
  const model = await Class.load(saved, loadOptions);
  for (const warning of warnings) onWarning(warning);
  for (const name of option.stillMissing([...unread.keys()], loadOptions)) {
    onWarning(`${name} is left out: ${unread.get(name)} To train on, give it as an option.`);
  }
  if (Reflect.get(model.options, "learningRate") === 0) {
    onWarning("Its learningRate is 0, so it learns nothing. To train on, give another.");
  }
  return model;
}

function statisticsBeside(modelPath: string | undefined): string | undefined {
  if (modelPath === undefined) return undefined;
  const { dir, name } = parse(modelPath);
  return [join(dir, name, "vecnormalize.pkl")].find((path) => existsSync(path));
}

async function readStatistics(
  source: ImportOptions["vecNormalize"],
): Promise<Uint8Array | false | undefined> {
  const isPath = typeof source === "string" || source instanceof URL;
  const bytes = isPath ? await buffer(createReadStream(source, { end: LIMITS.jsonBytes })) : source;
  if (!bytes || bytes.length <= LIMITS.jsonBytes) return bytes;
  throw new FormatError(
    `the VecNormalize file is over the limit of ${inMebibytes(LIMITS.jsonBytes)}.`,
  );
}
