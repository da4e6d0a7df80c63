import type { Command } from "commander";
import type { FrameViewer as Viewer } from "../../viewing/index.js";
import { wholeNumber } from "../arguments.js";
import { interruptibly } from "../interrupts.js";
import { PORT_FLAG, showingCommand, type PlayingFlags } from "../playing-command.js";

export function watchCommand(): Command {
  return showingCommand("watch")
    .description("show a saved model, or a run's latest, playing in a page on this machine")
    .option(
      "--episodes <n>",
      "How many episodes to play. By default, until Ctrl-C.",
      wholeNumber(1),
    )
    .option(...PORT_FLAG)
    .action(watch);
}

async function watch(path: string, flags: PlayingFlags & { port?: number }): Promise<void> {
  const { FrameViewer } = await import("../../viewing/index.js");
  const { playLatest } = await import("../latest-model.js");
  const say = (line: string): void => void process.stdout.write(`${line}\n`);
  let viewer: Viewer | undefined;
  const viewerFor = async (title: string): Promise<Viewer> => {
    if (viewer) return viewer;
    viewer = await FrameViewer.open({ port: flags.port, title });
    say(`Open ${viewer.url} in a browser. Ctrl-C stops.`);
    return viewer;
  };
  await interruptibly((signal) => playLatest(path, flags, viewerFor, { signal, say })).finally(() =>
    viewer?.close(),
  );
}
