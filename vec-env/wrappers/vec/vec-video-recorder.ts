import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Batch } from "../../../core/batch.js";
import { COUNT, FILE_NAME, FUNCTION, PATH, checkOption } from "../../../core/check-option.js";
import { EnvError } from "../../../core/errors.js";
import { FPS, GifWriter } from "../../rendering/gif-writer.js";
import { checkOptions } from "../../known-options.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../../vec-env.js";
import { VecEnvWrapper } from "./vec-env-wrapper.js";

/** The options of `VecVideoRecorder`. */
export interface VecVideoRecorderOptions {
  /** Whether to start a video after this many steps of the VecEnv. Defaults to one, at step 0. */
  recordVideoTrigger?: (step: number) => boolean;
  /** Steps in each video. Defaults to 200. */
  videoLength?: number;
  /** Defaults to `"rl-video"`. */
  namePrefix?: string;
  /** Defaults to 30. */
  fps?: number;
}

const RULES = { recordVideoTrigger: FUNCTION, videoLength: COUNT, namePrefix: FILE_NAME, fps: FPS };

/**
 * Records what `render()` shows, as `<namePrefix>-step-<from>-to-step-<to>.gif` in `videoFolder`.
 * It never replaces a file: a name that is taken gets a number.
 */
export class VecVideoRecorder extends VecEnvWrapper {
  /** The videos so far. Each can be played from its first frame on. */
  readonly paths: string[] = [];
  readonly #folder: string;
  readonly #options: Required<VecVideoRecorderOptions>;
  #steps = 0;
  #video: { gif: GifWriter; lastStep: number } | undefined;

  constructor(venv: VecEnv, videoFolder: string, options: VecVideoRecorderOptions = {}) {
    super(venv);
    checkOption("VecVideoRecorder", "videoFolder", videoFolder, PATH);
    checkOptions("VecVideoRecorder", options, RULES);
    const { videoLength = 200, namePrefix = "rl-video", fps = 30 } = options;
    const { recordVideoTrigger = (step: number) => step === 0 } = options;
    this.#folder = resolve(videoFolder);
    this.#options = { recordVideoTrigger, videoLength, namePrefix, fps };
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    const observations = await this.venv.reset(options);
    if (this.#video || this.#options.recordVideoTrigger(this.#steps)) await this.#record();
    return observations;
  }

  override async step(actions: VecActions): Promise<VecStepResult> {
    const result = await this.venv.step(actions);
    this.#steps++;
    if (this.#video) await this.#record();
    if (!this.#video && this.#options.recordVideoTrigger(this.#steps)) await this.#record();
    return result;
  }

  override close(): Promise<void> {
    this.#stop();
    return this.venv.close();
  }

  async #record(): Promise<void> {
    const frame = await this.venv.render();
    if (!frame) {
      throw new EnvError(
        "VecVideoRecorder has nothing to record. Give the env a render() that returns " +
          "{ width, height, data }.",
      );
    }
    const { gif, lastStep } = (this.#video ??= await this.#start());
    gif.add(frame);
    if (this.#steps >= lastStep) this.#stop();
  }

  async #start(): Promise<{ gif: GifWriter; lastStep: number }> {
    const { videoLength, namePrefix, fps } = this.#options;
    const lastStep = this.#steps + videoLength;
    const stem = resolve(this.#folder, `${namePrefix}-step-${this.#steps}-to-step-${lastStep}`);
    let path = `${stem}.gif`;
    for (let copy = 2; existsSync(path); copy++) path = `${stem}-${copy}.gif`;
    const gif = await GifWriter.open(path, { fps });
    this.paths.push(path);
    return { gif, lastStep };
  }

  #stop(): void {
    this.#video?.gif.close();
    this.#video = undefined;
  }
}
