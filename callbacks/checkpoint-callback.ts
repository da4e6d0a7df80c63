import { existsSync, renameSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { BOOLEAN, COUNT, FILE_NAME, PATH } from "../core/check-option.js";
import { CheckpointError, messageOf } from "../core/errors.js";
import { checkOptions, required } from "../vec-env/known-options.js";
import { Cadence } from "./cadence.js";
import { BaseCallback } from "./callback.js";
import type { TrainingEvent } from "./events.js";
import { supersededPath } from "./logging/log-file.js";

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

/**
 * Saves the model as `<namePrefix>_<timesteps>_steps.zip` at regular intervals. When training
 * starts, such files from further on than the model move to `superseded/`, with a warning.
 */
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

  override async onTrainingStart(event: TrainingEvent): Promise<void> {
    this.#cadence.start(event);
    await this.#setAsideAfter(event.numTimesteps);
  }

  override onStep(event: TrainingEvent): Promise<void> | undefined {
    return this.#cadence.isDue(event) ? this.#save(event) : undefined;
  }

  /** Later files would be overwritten, or be taken for this run's latest after a crash. */
  async #setAsideAfter(start: number): Promise<void> {
    const { savePath, namePrefix } = this.#options;
    try {
      const saved = await listCheckpoints(savePath, namePrefix);
      const later = saved.filter(({ path, timesteps }) => timesteps > start && existsSync(path));
      if (later.length === 0) return;
      for (const { path } of later) renameSync(path, supersededPath(path));
      process.emitWarning(
        `Training starts at step ${start}, but ${savePath} held checkpoints up to step ` +
          `${later[0].timesteps}. The later ones are now in ${join(savePath, "superseded")}. ` +
          `To keep runs apart, give each its own savePath or namePrefix.`,
        "CheckpointCallback",
      );
    } catch (cause) {
      throw new CheckpointError(
        `Cannot make ${savePath} ready for checkpoints: ${messageOf(cause)}. ` +
          `Choose a savePath that is a folder, can be written to and has room.`,
        { cause },
      );
    }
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

/** The checkpoints that a CheckpointCallback wrote to `folder`, the furthest trained first. */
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
