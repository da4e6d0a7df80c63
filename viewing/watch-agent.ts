import { sleep } from "../host/node.js";
import { checkOptions, required, rule } from "../core/options/index.js";
import type { PlayEnv } from "../callbacks/evaluation/play.js";
import type { Model } from "../callbacks/model.js";
import { FrameViewer } from "./frame-viewer.js";
import { DEFAULT_FPS, PLAY_FRAMES_RULES, playFrames } from "./play-frames.js";
import type { Playback, PlayFramesOptions } from "./play-frames.js";

/** The options of `watchAgent`. */
export interface WatchOptions extends PlayFramesOptions {
  viewer: FrameViewer;
}

/** Plays a model in a viewer's page at a steady pace: by default, until `signal` is aborted. */
export async function watchAgent(
  model: Model,
  env: PlayEnv,
  options: WatchOptions,
): Promise<Playback> {
  checkOptions("watchAgent", options, {
    viewer: required(
      rule("what await FrameViewer.open() gives", (it) => it instanceof FrameViewer),
    ),
    ...PLAY_FRAMES_RULES,
  });
  const { viewer, fps = DEFAULT_FPS } = options;
  let due = 0;
  return playFrames(model, env, options, async (frame, playback) => {
    viewer.show(frame, captionOf(playback));
    // After a slow step, go on from now rather than rush to catch up.
    due = Math.max(due + 1000 / fps, performance.now());
    await sleep(Math.max(0, due - performance.now()));
  });
}

function captionOf({ finished, steps, reward }: Playback): string {
  const last = finished.at(-1);
  const now = `Episode ${finished.length + 1} · step ${steps} · reward ${reward.toFixed(1)}`;
  return last ? `${now} · last episode ${last.reward.toFixed(1)}` : now;
}
