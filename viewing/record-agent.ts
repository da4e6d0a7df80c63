import { checkOption, checkOptions, rule } from "../core/options/index.js";
import type { PlayEnv } from "../callbacks/evaluation/play.js";
import type { Model } from "../callbacks/model.js";
import { GifWriter } from "../vec-env/rendering/gif-writer.js";
import { DEFAULT_FPS, PLAY_FRAMES_RULES, playFrames } from "./play-frames.js";
import type { Playback, PlayFramesOptions } from "./play-frames.js";

// The ending also keeps a slip of the hand from overwriting a model.
const GIF_PATH = rule("a name that ends in .gif", (path) => /\.gif$/i.test(String(path)));

/** Writes a GIF of a model playing: by default one episode, of at most 1,000 frames. */
export async function recordAgent(
  model: Model,
  env: PlayEnv,
  path: string,
  options: PlayFramesOptions = {},
): Promise<Playback> {
  checkOption("The recording", "path", path, GIF_PATH);
  checkOptions("recordAgent", options, PLAY_FRAMES_RULES);
  const { episodes = 1, maxFrames = 1000 * episodes, fps = DEFAULT_FPS } = options;
  const gif = await GifWriter.open(path, { fps });
  try {
    return await playFrames(model, env, { ...options, episodes, maxFrames }, (frame) =>
      gif.add(frame),
    );
  } finally {
    gif.close();
  }
}
