import type { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { interruptibly } from "../interrupts.js";
import { roundNumber } from "../output.js";
import { playOptions, showingCommand, type PlayingFlags } from "../playing-command.js";

interface RecordFlags extends PlayingFlags {
  out: string;
  maxFrames?: number;
}

export function recordCommand(): Command {
  return showingCommand("record")
    .description("write a GIF of a saved model playing")
    .option("--out <file>", "The GIF to write.", "agent.gif")
    .option("--episodes <n>", "How many episodes to play.", wholeNumber(1), 1)
    .option(
      "--max-frames <n>",
      "The longest recording. By default 1000 an episode.",
      wholeNumber(1),
    )
    .action(record);
}

async function record(path: string, flags: RecordFlags): Promise<void> {
  const { recordAgent } = await import("../../viewing/index.js");
  const { openModel } = await import("../saved-run.js");
  const { model, env } = await openModel(path, flags);
  const options = { ...playOptions(flags), maxFrames: flags.maxFrames };
  const { frames, finished } = await interruptibly((signal) =>
    recordAgent(model, env, flags.out, { ...options, signal }),
  ).finally(() => env.close());

  const rewards = finished.map(({ reward }) => roundNumber(reward)).join(", ");
  const outcome = rewards ? `Episode rewards: ${rewards}.` : "No episode ended in that time.";
  process.stdout.write(`Wrote ${flags.out}, of ${frames} frames. ${outcome}\n`);
}
