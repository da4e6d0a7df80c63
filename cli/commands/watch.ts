import type { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { interruptibly } from "../interrupts.js";
import { playOptions, showingCommand, type PlayingFlags } from "../playing-command.js";

export function watchCommand(): Command {
  return showingCommand("watch")
    .description("show a saved model playing, live, in a page on this machine")
    .option(
      "--episodes <n>",
      "How many episodes to play. By default, until Ctrl-C.",
      wholeNumber(1),
    )
    .option("--port <n>", "The page's port. By default any free one.", wholeNumber(0))
    .action(watch);
}

async function watch(path: string, flags: PlayingFlags & { port?: number }): Promise<void> {
  const { FrameViewer, watchAgent } = await import("../../viewing/index.js");
  const { openModel } = await import("../saved-run.js");
  const { model, env } = await openModel(path, flags);
  try {
    const title = `${model.algorithm} on ${flags.env ?? env.envId}`;
    const viewer = await FrameViewer.open({ port: flags.port, title });
    await interruptibly((signal) => {
      process.stdout.write(`Open ${viewer.url} in a browser. Ctrl-C stops.\n`);
      return watchAgent(model, env, { ...playOptions(flags), viewer, signal });
    }).finally(() => viewer.close());
  } finally {
    await env.close();
  }
}
