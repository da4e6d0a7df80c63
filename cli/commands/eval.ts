import type { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { roundNumber, warn } from "../output.js";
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
  const { isConstantSum } = await import("../../vec-env/multi-agent/constant-sum.js");
  const [result, isContest] = await evaluatePolicy(model, env, options)
    .then(async (scores) => [scores, await isConstantSum(env)] as const)
    .finally(() => env.close());
  if (isContest)
    warn(`The model played every side. For its strength: steady-rl match ${path} random`);

  const [mean, std] = [result.meanReward, result.stdReward].map(roundNumber);
  const summary = `Mean reward ${mean} ± ${std} over ${flags.episodes} episodes`;
  process.stdout.write(`${flags.json ? JSON.stringify(result) : summary}\n`);
}
