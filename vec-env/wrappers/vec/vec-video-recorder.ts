import { EnvError, LogError, type Batch } from "../../../core/index.js";
import {
  COUNT,
  FILE_NAME,
  FUNCTION,
  PATH,
  checkOption,
  checkOptions,
} from "../../../core/options/index.js";
import { hasCode, whenFree } from "../../../host/files/busy-file.js";
import { cannotWrite } from "../../../host/files/cannot-write.js";
import { mkdir, resolve, writeFile } from "../../../host/node.js";
import { emitWarning } from "../../../host/platform.js";
import { FPS, GifWriter } from "../../rendering/gif-writer.js";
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
    try {
      const { gif, lastStep } = (this.#video ??= await this.#start());
      gif.add(frame);
      if (this.#steps >= lastStep) this.#stop();
    } catch (error) {
      // Before the first step a folder that cannot be written is a mistake, and nothing is lost.
      if (!(error instanceof LogError) || this.#steps === 0) throw error;
      this.#stop();
      emitWarning(`${error.message} The video ends here.`, "VecVideoRecorder");
    }
  }

  async #start(): Promise<{ gif: GifWriter; lastStep: number }> {
    const { videoLength, namePrefix, fps } = this.#options;
    const lastStep = this.#steps + videoLength;
    const stem = resolve(this.#folder, `${namePrefix}-step-${this.#steps}-to-step-${lastStep}`);
    const path = await this.#reserve(stem);
    const gif = await GifWriter.open(path, { fps });
    this.paths.push(path);
    return { gif, lastStep };
  }

  /** Makes an empty file, so that a run beside this one cannot choose the same name. */
  async #reserve(stem: string): Promise<string> {
    for (let copy = 1; ; copy++) {
      const path = copy > 1 ? `${stem}-${copy}.gif` : `${stem}.gif`;
      const fail = (error: unknown): never => {
        throw cannotWrite(path, error);
      };
      await mkdir(this.#folder, { recursive: true }).catch(fail);
      const isMade = await whenFree(() => writeFile(path, "", { flag: "wx" })).then(
        () => true,
        (error: unknown) => !hasCode(error, ["EEXIST"]) && fail(error),
      );
      if (isMade) return path;
    }
  }

  #stop(): void {
    this.#video?.gif.close();
    this.#video = undefined;
  }
}
