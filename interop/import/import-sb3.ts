import {
  COUNT,
  FUNCTION,
  PATH,
  allows,
  checkOption,
  choice,
  rule,
  stillMissing,
  text,
} from "../../core/options/index.js";
import { CheckpointError, SteadyError, messageOf } from "../../core/errors.js";
import { preprocessingOf } from "../../vec-env/wrappers/vec/preprocessing-chain.js";
import type { BaseModel } from "../../lib/model/base-model.js";
import { readLoadOptions, restoreModel } from "../../lib/model/loading.js";
import { toTrainingEnv } from "../../lib/model/model-env.js";
import type { EnvLike } from "../../lib/model/model-env.js";
import { SavedModel } from "../../lib/model/saved-model.js";
import { buffer, createReadStream, existsSync, join, parse } from "../../host/node.js";
import { emitWarning } from "../../host/platform.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { FormatError, LIMITS, inMebibytes } from "../../core/file-format.js";
import { openModelZip, reasonFor } from "../../host/zip/open-model.js";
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

const PICKLE = rule(
  "a path, bytes or false",
  (value) =>
    value === false || value instanceof Uint8Array || value instanceof URL || allows(PATH, value),
);
const RULES = {
  vecNormalize: PICKLE,
  frameStack: COUNT,
  channelsOrder: choice(["first", "last"]),
  envId: text({ title: "an env's id" }),
  onWarning: FUNCTION,
};

/**
 * Reads a model that Stable-Baselines3 saved: PPO, A2C, DQN, SAC, TD3 or DDPG. It needs no Python,
 * and runs nothing in the file. The result acts as the original did, and can train on.
 */
export async function importSb3(
  source: FileSource,
  options: ImportOptions & Record<string, unknown> = {},
): Promise<BaseModel> {
  readLoadOptions(options);
  for (const [name, accepted] of Object.entries(RULES)) {
    if (options[name] !== undefined) checkOption("importSb3", name, options[name], accepted);
  }
  const {
    vecNormalize,
    frameStack,
    channelsOrder,
    envId,
    onWarning = (warning: string) => emitWarning(warning, "importSb3"),
    ...rest
  } = options;
  const env = options.env === undefined ? undefined : toTrainingEnv(options.env);
  const envSpace = env && preprocessingOf(env).rawSpace;
  const loadOptions = { ...rest, ...(env && { env }) };
  const path = source instanceof Uint8Array ? undefined : checkpointPath(source);
  const { Sb3Archive } = await import("./sb3/archive.js");
  const { readModelState } = await import("./sb3/model-state.js");

  const read = async (): Promise<ImportedModel & { saved: SavedModel }> => {
    const pickle = await readStatistics(vecNormalize ?? statisticsBeside(path));
    const surroundings = { vecNormalize: pickle, frameStack, channelsOrder, envSpace };
    const imported = await openModelZip(path ?? (source as Uint8Array), async (zip) =>
      readModelState(await Sb3Archive.read(zip), surroundings, envId),
    );
    return { ...imported, saved: new SavedModel(imported.state) };
  };
  const { Class, saved, warnings, unread } = await read().catch((cause: unknown) => {
    const reason = cause instanceof SteadyError ? messageOf(cause) : reasonFor(cause);
    throw new CheckpointError(`Cannot import ${path ?? "the model"}: ${reason}`, { cause });
  });
  const model = restoreModel(Class, saved, loadOptions);
  for (const warning of warnings) onWarning(warning);
  for (const name of stillMissing([...unread.keys()], loadOptions)) {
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
