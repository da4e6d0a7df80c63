import { existsSync } from "node:fs";
import { listCheckpoints } from "../../../callbacks/index.js";
import { CheckpointError } from "../../../core/errors.js";
import { loadModel } from "../../algorithms/index.js";
import type { BaseModel } from "../../model/base-model.js";
import { warn } from "../output.js";
import { CHECKPOINT_PREFIX, type RunFolder } from "./run-folder.js";

/** The model of a run that has come furthest and loads. Undefined if it ended before any save. */
export async function loadFurthest(
  folder: RunFolder,
  options: Record<string, unknown>,
): Promise<BaseModel | undefined> {
  let damagedFiles = 0;
  const load = (path: string): Promise<BaseModel | undefined> =>
    loadModel(path, options).catch((error: unknown) => {
      if (!(error instanceof CheckpointError)) throw error;
      damagedFiles++;
      warn(error.message);
      return undefined;
    });

  const final = existsSync(folder.file("model")) ? await load(folder.file("model")) : undefined;
  for (const { path, timesteps } of await listCheckpoints(
    folder.file("checkpoints"),
    CHECKPOINT_PREFIX,
  )) {
    if (final && final.numTimesteps >= timesteps) break;
    const model = await load(path);
    if (model) return model;
  }
  if (final || damagedFiles === 0) return final;
  throw new CheckpointError(
    `None of the models in ${folder.path} can be loaded, so the run cannot go on. ` +
      `Restore one from a copy, or start a new run with another --out.`,
  );
}
