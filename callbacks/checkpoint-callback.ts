import { BOOLEAN, COUNT, FILE_NAME, PATH, checkOptions, required } from "../core/options/index.js";
import { CheckpointError, messageOf } from "../core/errors.js";
import { KeptElsewhere } from "../host/files/atomic-write.js";
import { emitWarning } from "../host/platform.js";
import { Cadence } from "./cadence.js";
import { BaseCallback } from "./callback.js";
import { CheckpointSeries } from "./checkpoints/checkpoint-series.js";
import { DEFAULT_PREFIX } from "./checkpoints/list-checkpoints.js";
import type { TrainingEvent } from "./events.js";

export { listCheckpoints } from "./checkpoints/list-checkpoints.js";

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
  /** After each save, deletes all but this many of the run's own newest. By default all are kept. */
  keepLast?: number;
  /** Whether to include any replay buffer, which an exact resume needs. Default true. */
  saveReplayBuffer?: boolean;
}

/**
 * Saves the model as `<namePrefix>_<timesteps>_steps.zip` at regular intervals. It leaves other
 * runs' files alone: where they have those names, it writes `<namePrefix>.run2_…`.
 */
export class CheckpointCallback extends BaseCallback {
  override readonly runsLast = true;
  readonly #options: CheckpointCallbackOptions;
  readonly #cadence: Cadence;
  #series: CheckpointSeries | undefined;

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
    const { savePath, namePrefix = DEFAULT_PREFIX } = this.#options;
    this.#cadence.start(event);
    if (this.#series?.model !== event.model) {
      this.#series?.close();
      this.#series = new CheckpointSeries(event.model, savePath, namePrefix);
    }
    await this.#series.open().catch((cause: unknown) => {
      throw new CheckpointError(
        `Cannot make ${savePath} ready for checkpoints: ${messageOf(cause)}. ` +
          `Choose a savePath that is a folder, can be written to and has room.`,
        { cause },
      );
    });
  }

  override onStep(event: TrainingEvent): Promise<void> | undefined {
    return this.#cadence.isDue(event) ? this.#save(event) : undefined;
  }

  override onTrainingEnd(): void {
    this.#series?.close();
  }

  async #save(event: TrainingEvent): Promise<void> {
    const { keepLast, saveReplayBuffer } = this.#options;
    if (this.#series?.model !== event.model) await this.onTrainingStart(event);
    const series = this.#series!;
    try {
      await series.save(saveReplayBuffer);
    } catch (error) {
      if (!((error as Error).cause instanceof KeptElsewhere)) throw error;
      return emitWarning(messageOf(error), "CheckpointCallback");
    }
    if (keepLast !== undefined) await series.keepLast(keepLast);
  }
}
