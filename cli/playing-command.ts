import { Command } from "commander";
import type { PlayFramesOptions } from "../viewing/play-frames.js";
import { wholeNumber } from "./arguments.js";
import { priceFormatFlag, pricesFlag, type PriceFlags } from "./price-flags.js";

export interface PlayingFlags extends PriceFlags {
  env?: string;
  wrappers?: string;
  episodes?: number;
  fps?: number;
  seed?: number;
  stochastic?: boolean;
}

/** A command that lets a saved model play, with the flags that all of them take. */
export function playingCommand(name: string): Command {
  return new Command(name)
    .argument("<model>", "A model's zip, or a run's folder.")
    .option("--env <id|module>", "The env to play. By default the one it was trained on.")
    .option("--wrappers <list>", "Built-in env wrappers. By default those of the model's run.")
    .addOption(pricesFlag())
    .addOption(priceFormatFlag())
    .option("--seed <n>", "Makes the episodes repeatable.", wholeNumber(0))
    .option("--stochastic", "Samples actions in place of taking the best ones.");
}

/** One that also draws its frames. */
export function showingCommand(name: string): Command {
  return playingCommand(name).option(
    "--fps <n>",
    "Frames a second. By default 50.",
    wholeNumber(1),
  );
}

export function playOptions({ episodes, fps, seed, stochastic }: PlayingFlags): PlayFramesOptions {
  return { episodes, fps, seed, deterministic: !stochastic };
}
