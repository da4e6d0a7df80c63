import { dirname, resolve } from "node:path";
import { OptionError } from "../../core/errors.js";
import { makeVecEnv, type MakeEnvOptions, type VecEnv } from "../../vec-env/index.js";
import { loadModel } from "../algorithms/index.js";
import type { BaseModel } from "../model/base-model.js";
import { readConfigFile } from "./config-file.js";
import { envSource } from "./env-source.js";
import { RunFolder } from "./training/run-folder.js";

/** A name, and no more: Gymnasium imports the module in an id like `gym:module:Env-v0`. */
const PLAIN_ID = /^(gym:)?[\w/-][\w./-]*$/;

/** Loads a model's zip, or a run's final model, and makes an env for it. The caller closes that. */
export async function openModel(
  path: string,
  flags: { env?: string; seed?: number },
): Promise<{ model: BaseModel; env: VecEnv }> {
  const asRun = new RunFolder(path);
  const file = asRun.holdsRun ? asRun.file("model") : path;
  const model = await loadModel(file);

  const savedId = model.envId && PLAIN_ID.test(model.envId) ? model.envId : undefined;
  const source = flags.env === undefined ? savedId : envSource(flags.env);
  if (source === undefined) {
    throw new OptionError(
      `${file} was trained on an env of your own, and a model's file never loads code. ` +
        `Give its module, as in --env ./my-env.js.`,
    );
  }
  const name = typeof source === "string" ? source : resolve(String(source.module));
  const envOptions = await trainingEnvOptions(file, name);
  return { model, env: await makeVecEnv(source, { seed: flags.seed, envOptions }) };
}

/** The options that `env` had in training, if the model lies in a run's folder or its checkpoints. */
async function trainingEnvOptions(file: string, env: string): Promise<MakeEnvOptions | undefined> {
  const folders = [dirname(file), resolve(file, "..", "..")].map((path) => new RunFolder(path));
  const run = folders.find((folder) => folder.holdsRun);
  const settings = run && (await readConfigFile(run.file("config")));
  return (settings?.env === env && (settings.envOptions as MakeEnvOptions | null)) || undefined;
}
