import { play, withVecEnv, type PlayEnv, type PlayOptions } from "../callbacks/evaluation/play.js";
import type { Model } from "../callbacks/model.js";
import { BOOLEAN, COUNT, SIGNAL, WHOLE, number } from "../core/options/index.js";
import { EnvError } from "../core/errors.js";
import type { Awaitable, Frame } from "../vec-env/env.js";
import type { EpisodeStats } from "../vec-env/vec-env.js";

/** How an agent plays while it is recorded or watched. */
export interface PlayFramesOptions extends PlayOptions {
  /** Ends after this many episodes of the first env. */
  episodes?: number;
  /** Ends after this many frames. */
  maxFrames?: number;
  /** Frames a second. Defaults to 50, the pace of CartPole. */
  fps?: number;
  /** Ends the playing early. What has been shown or recorded stands. */
  signal?: AbortSignal;
}

/** How far playing has got. Episodes are those of the first env. */
export interface Playback {
  frames: number;
  finished: EpisodeStats[];
  /** Of the episode under way. */
  steps: number;
  reward: number;
}

export const DEFAULT_FPS = 50;

export const PLAY_FRAMES_RULES = {
  episodes: COUNT,
  maxFrames: COUNT,
  fps: number({ exclusiveMinimum: 0, maximum: 1000 }),
  deterministic: BOOLEAN,
  seed: WHOLE,
  signal: SIGNAL,
};

/** Lets a model play, and hands `show` what the envs render before each step. */
export async function playFrames(
  model: Model,
  given: PlayEnv,
  { episodes = Infinity, maxFrames = Infinity, deterministic, seed, signal }: PlayFramesOptions,
  show: (frame: Frame, playback: Playback) => Awaitable<void>,
  onEpisodeEnd?: (episode: EpisodeStats) => void,
): Promise<Playback> {
  const playback: Playback = { frames: 0, finished: [], steps: 0, reward: 0 };
  await withVecEnv(given, (env) =>
    play(model, env, { deterministic, seed, signal }, async (result) => {
      const episode = result?.dones[0] && result.infos[0].episode;
      if (episode) {
        playback.finished.push(episode);
        onEpisodeEnd?.(episode);
      }
      playback.steps = result && !episode ? playback.steps + 1 : 0;
      playback.reward = result && !episode ? playback.reward + result.rewards[0] : 0;
      if (playback.finished.length >= episodes || playback.frames >= maxFrames) return false;

      const frame = await env.render();
      if (!frame) {
        throw new EnvError(
          `The env draws nothing. Give it a render() that returns { width, height, data }, ` +
            `with 3 bytes a pixel.`,
        );
      }
      playback.frames++;
      await show(frame, playback);
      return true;
    }),
  );
  return playback;
}
