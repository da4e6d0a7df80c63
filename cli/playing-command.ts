import { Command } from "commander";
import type { PlayFramesOptions } from "../viewing/index.js";
import { wholeNumber } from "./arguments.js";

export interface PlayingFlags {
  algo?: string;
  prices?: string;
  priceFormat?: string;
  env?: string;
  wrappers?: string;
  episodes?: number;
  fps?: number;
  seed?: number;
  stochastic?: boolean;
}

/** A command that takes a saved model. */
export function modelCommand(name: string): Command {
  return new Command(name)
    .argument("<model>", "A model's zip, or a run's folder.")
    .option("--algo <module>", "The model's algorithm, if it is your own.");
}

export const WRAPPERS_FLAG = [
  "--wrappers <list>",
  "Built-in env wrappers. By default those of the model's run.",
] as const;
export const PORT_FLAG = [
  "--port <n>",
  "The page's port. By default any free one.",
  wholeNumber(0),
] as const;
export const PRICE_FORMAT_FLAG = [
  "--price-format <format>",
  "What the file leaves open, such as '{ dateOrder: dmy }'.",
] as const;

/** One that lets it play, with the flags that all of them take. */
export function playingCommand(name: string): Command {
  return modelCommand(name)
    .option("--env <id|module>", "The env to play. By default the one it was trained on.")
    .option(...WRAPPERS_FLAG)
    .option("--prices <file>", "For Trading-v0: a CSV file. By default the run's validation part.")
    .option(...PRICE_FORMAT_FLAG)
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
