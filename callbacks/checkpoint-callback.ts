import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { BOOLEAN, COUNT, FILE_NAME, PATH } from "../core/check-option.js";
import { checkOptions, required } from "../vec-env/known-options.js";
import { Cadence } from "./cadence.js";
import { BaseCallback } from "./callback.js";
import type { TrainingEvent } from "./events.js";

/** The options of `CheckpointCallback`. */
export interface CheckpointCallbackOptions {
  /** Timesteps between checkpoints, summed over envs. */
  saveFreq?: number;
  /** Episodes between checkpoints, instead of `saveFreq`. */
  saveEpisodes?: number;
  /** The folder. It is made if need be. */
  savePath: string;
  /** Defaults to `"rl_model"`. */
  namePrefix?: string;
  /** After each save, deletes all but this many of the newest. By default all are kept. */
  keepLast?: number;
  /** Whether to include any replay buffer, which an exact resume needs. Default true. */
  saveReplayBuffer?: boolean;
}

const DEFAULT_PREFIX = "rl_model";

/** Saves the model as `<namePrefix>_<timesteps>_steps.zip` at regular intervals. */
export class CheckpointCallback extends BaseCallback {
  override readonly runsLast = true;
  readonly #options: CheckpointCallbackOptions;
  readonly #cadence: Cadence;

  constructor(options: CheckpointCallbackOptions) {
    super();
    checkOptions("CheckpointCallback", options, {
      saveFreq: COUNT,
      saveEpisodes: COUNT,
      savePath: required(PATH),
      namePrefix: FILE_NAME,
      keepLast: COUNT,
      saveReplayBuffer: BOOLEAN,
    });
    const { saveFreq, saveEpisodes } = options;
    this.#cadence = new Cadence("CheckpointCallback", { saveFreq, saveEpisodes });
    this.#options = { ...options };
  }

  override onTrainingStart(event: TrainingEvent): void {
    this.#cadence.start(event);
  }

  override onStep(event: TrainingEvent): Promise<void> | undefined {
    return this.#cadence.isDue(event) ? this.#save(event) : undefined;
  }

  async #save({ model }: TrainingEvent): Promise<void> {
    const { savePath, namePrefix = DEFAULT_PREFIX, keepLast, saveReplayBuffer } = this.#options;
    const { numTimesteps } = model;
    await model.save(join(savePath, `${namePrefix}_${numTimesteps}_steps.zip`), {
      replayBuffer: saveReplayBuffer,
    });
    if (keepLast === undefined) return;

    // Files from further on are another run's, and must not push out the one just written.
    const saved = await listCheckpoints(savePath, namePrefix);
    const older = saved.filter(({ timesteps }) => timesteps <= numTimesteps).slice(keepLast);
    for (const { path } of older) await rm(path, { force: true });
  }
}

/** The files that a CheckpointCallback wrote to `folder`, the furthest trained first. */
export async function listCheckpoints(
  folder: string,
  namePrefix = DEFAULT_PREFIX,
): Promise<{ path: string; timesteps: number }[]> {
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error;
  });
  return names
    .flatMap((name) => {
      const [, prefix, timesteps] = /^(.*)_(\d+)_steps\.zip$/.exec(name) ?? [];
      return prefix === namePrefix ? [{ path: join(folder, name), timesteps: +timesteps }] : [];
    })
    .sort((a, b) => b.timesteps - a.timesteps);
}
