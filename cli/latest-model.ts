import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { greatest } from "d3-array";
import { isLocked } from "../callbacks/logging/run-folder.js";
import { watchAgent, type FrameViewer } from "../viewing/index.js";
import { resultOf } from "../viewing/watch-agent.js";
import { playOptions, type PlayingFlags } from "./playing-command.js";
import { openModel } from "./saved-run.js";
import { RunFolder } from "./training/run-folder.js";

/** A folder's final model, or until it has one, its newest. Any other path is left as it is. */
export function latestModel(path: string): string {
  const final = join(path, "model.zip");
  if (existsSync(final) && !isLocked(path)) return final;
  const saved = [path, join(path, "checkpoints")]
    .filter((folder) => existsSync(folder) && statSync(folder).isDirectory())
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((file) => /^(model|best_model|.*_steps)\.zip$/.test(basename(file)));
  return greatest(saved, savedAt) ?? path;
}

/** Training may delete a checkpoint at any moment. */
function savedAt(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

/** Plays a saved model. In a run that is training, it moves to a newer checkpoint between episodes. */
export async function playLatest(
  path: string,
  flags: PlayingFlags,
  viewerFor: (title: string) => Promise<FrameViewer>,
  { signal, say }: { signal: AbortSignal; say: (line: string) => void },
): Promise<void> {
  const { episodes = Infinity } = flags;
  const isYoung = (): boolean =>
    latestModel(path) === path && new RunFolder(path).holdsRun && isLocked(path);
  if (isYoung()) say(`Waiting for the first checkpoint in ${path}…`);
  while (isYoung() && !signal.aborted) await setTimeout(500);
  for (let played = 0; played < episodes && !signal.aborted;) {
    const file = latestModel(path);
    const stamp = savedAt(file);
    const { model, env } = await openModel(file, flags);
    const outdated = new AbortController();
    try {
      await watchAgent(model, env, {
        ...playOptions({ ...flags, episodes: flags.episodes && episodes - played }),
        viewer: await viewerFor(`${model.algorithm} on ${flags.env ?? env.envId}`),
        label: `${file}, after ${model.numTimesteps.toLocaleString("en")} timesteps`,
        signal: AbortSignal.any([signal, outdated.signal]),
        onEpisodeEnd(episode) {
          say(resultOf(episode, ++played));
          if (savedAt(latestModel(path)) !== stamp) outdated.abort();
        },
      });
    } finally {
      model.dispose();
      await env.close();
    }
  }
}
