import { CheckpointError } from "../../core/errors.js";
import { listCheckpoints } from "../../callbacks/index.js";
import { SavedModel, type BaseModel, type ModelClass } from "../../lib/index.js";
import { warn } from "../output.js";
import { CHECKPOINT_PREFIX, WEIGHTS_PREFIX } from "./checkpoints.js";
import type { RunFolder } from "./run-folder.js";

/** A run's model as far as it has come. */
export interface Resumed {
  path: string;
  model: BaseModel;
  /** Why its replay buffer is not its own, if it is not. */
  bufferFault?: string;
}

/**
 * Of the models in a run's folder, the furthest that loads. Undefined if the run ended before any save.
 * `envsMoved` says that the envs' options differ from the saved ones only in where files lie.
 */
export async function loadFurthest(
  folder: RunFolder,
  load: (saved: SavedModel) => Promise<BaseModel>,
  envsMoved = false,
): Promise<Resumed | undefined> {
  let best: (Resumed & { saved: SavedModel }) | undefined;
  let hasDamaged = false;
  const attempt = async (path: string, lacksBuffer: boolean): Promise<void> => {
    try {
      let saved = await SavedModel.read(path);
      // An older buffer is far better than none.
      if (lacksBuffer) saved = saved.withReplayBufferOf(best?.saved);
      const model = await load(envsMoved ? saved.withMovedEnvs() : saved);
      const buffer = best ? `is that of step ${best.model.numTimesteps}` : "starts empty";
      const fault = `the replay buffer was too large to save so often. It ${buffer}`;
      best?.model.dispose();
      best = { path, model, saved, bufferFault: lacksBuffer ? fault : undefined };
    } catch (error) {
      if (!(error instanceof CheckpointError)) throw error;
      hasDamaged = true;
      warn(error.message);
    }
  };

  if (folder.has("model")) await attempt(folder.file("model"), false);
  for (const prefix of [CHECKPOINT_PREFIX, WEIGHTS_PREFIX]) {
    const before = best;
    for (const { path, timesteps } of await listCheckpoints(folder.file("checkpoints"), prefix)) {
      if (best !== before || (best && best.model.numTimesteps >= timesteps)) break;
      await attempt(path, prefix === WEIGHTS_PREFIX);
    }
  }
  // Without `saved`, which holds the whole of the file.
  if (best) return { path: best.path, model: best.model, bufferFault: best.bufferFault };
  if (!hasDamaged) return undefined;
  throw new CheckpointError(
    `None of the models in ${folder.path} can be loaded, so the run cannot go on. ` +
      `Restore one from a copy, or start a new run with another --out.`,
  );
}

/** Says if the run will differ from an unbroken one. That is known once training has started. */
export function warnIfInexact({ path, model, bufferFault }: Resumed): void {
  const { takesEnvSource } = model.constructor as ModelClass;
  const why = bufferFault ?? (takesEnvSource ? "its envs are in workers" : model.lostEpisodes);
  if (why) warn(`The resume from ${path} is not exact, since ${why}. New episodes start.`);
}
