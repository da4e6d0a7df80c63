import type { PlayEnv } from "../callbacks/evaluation/play.js";
import type { Model } from "../callbacks/model.js";
import { FUNCTION, checkOptions, required, rule } from "../core/options/index.js";
import { sleep } from "../host/node.js";
import type { Frame } from "../vec-env/env.js";
import type { EpisodeStats } from "../vec-env/vec-env.js";
import { FrameViewer } from "./frame-viewer.js";
import { DEFAULT_FPS, PLAY_FRAMES_RULES, playFrames } from "./play-frames.js";
import type { Playback, PlayFramesOptions } from "./play-frames.js";

/** The options of `watchAgent`. */
export interface WatchOptions extends PlayFramesOptions {
  viewer: FrameViewer;
  /** Begins each frame's caption. */
  label?: string;
  onEpisodeEnd?: (episode: EpisodeStats) => void;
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
    label: { type: "string" },
    onEpisodeEnd: FUNCTION,
    ...PLAY_FRAMES_RULES,
  });
  const { viewer, label, onEpisodeEnd, fps = DEFAULT_FPS } = options;
  const start = label ? `${label} · ` : "";
  let [due, last] = [0, undefined as Frame | undefined];
  const show = async (frame: Frame, playback: Playback): Promise<void> => {
    viewer.show((last = frame), start + captionOf(playback));
    // After a slow step, go on from now rather than rush to catch up.
    due = Math.max(due + 1000 / fps, performance.now());
    await sleep(Math.max(0, due - performance.now()));
  };
  const playback = await playFrames(model, env, options, show, onEpisodeEnd);
  const { finished, steps } = playback;
  if (last && finished.length > 0 && steps === 0) {
    viewer.show(last, start + resultOf(finished.at(-1)!, finished.length));
  }
  return playback;
}

export function resultOf({ length, reward }: EpisodeStats, number: number): string {
  return `Episode ${number} ended after ${length} steps, with a reward of ${reward.toFixed(1)}`;
}

function captionOf({ finished, steps, reward }: Playback): string {
  const last = finished.at(-1);
  const now = `Episode ${finished.length + 1} · step ${steps} · reward ${reward.toFixed(1)}`;
  return last ? `${now} · last episode ${last.reward.toFixed(1)}` : now;
}
