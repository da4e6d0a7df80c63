import type { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { roundNumber } from "../output.js";
import { playingCommand, type PlayingFlags } from "../playing-command.js";

interface EvalFlags extends PlayingFlags {
  evalStepLimit?: number;
  json?: boolean;
}

export function evalCommand(): Command {
  return playingCommand("eval")
    .description("play episodes with a saved model, and print its mean reward")
    .option("--episodes <n>", "How many episodes to play.", wholeNumber(1), 10)
    .option(
      "--eval-step-limit <n>",
      "A longer episode is an error. By default 100,000,000.",
      wholeNumber(1),
    )
    .option("--json", "Prints the result as JSON, with every episode's reward and length.")
    .action(evaluate);
}

async function evaluate(path: string, flags: EvalFlags): Promise<void> {
  const { evaluatePolicy } = await import("../../callbacks/index.js");
  const { openModel } = await import("../saved-run.js");
  const { model, env } = await openModel(path, flags);
  const options = {
    nEvalEpisodes: flags.episodes,
    stepLimit: flags.evalStepLimit,
    deterministic: !flags.stochastic,
    seed: flags.seed,
  };
  const result = await evaluatePolicy(model, env, options).finally(() => env.close());

  const [mean, std] = [result.meanReward, result.stdReward].map(roundNumber);
  const summary = `Mean reward ${mean} ± ${std} over ${flags.episodes} episodes`;
  process.stdout.write(`${flags.json ? JSON.stringify(result) : summary}\n`);
}
