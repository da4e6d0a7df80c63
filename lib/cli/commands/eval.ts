import { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { priceFormatFlag, pricesFlag, type PriceFlags } from "../price-flags.js";

interface EvalFlags extends PriceFlags {
  env?: string;
  wrappers?: string;
  episodes: number;
  evalStepLimit?: number;
  seed?: number;
  stochastic?: boolean;
  json?: boolean;
}

export function evalCommand(): Command {
  return new Command("eval")
    .description("play episodes with a saved model, and print its mean reward")
    .argument("<model>", "A model's zip, or a run's folder.")
    .option("--env <id|module>", "The env to play. By default the one it was trained on.")
    .option("--wrappers <list>", "Built-in env wrappers. By default those of the model's run.")
    .addOption(pricesFlag())
    .addOption(priceFormatFlag())
    .option("--episodes <n>", "How many episodes to play.", wholeNumber(1), 10)
    .option(
      "--eval-step-limit <n>",
      "A longer episode is an error. By default 100,000,000.",
      wholeNumber(1),
    )
    .option("--seed <n>", "Makes the episodes repeatable.", wholeNumber(0))
    .option("--stochastic", "Samples actions in place of taking the best ones.")
    .option("--json", "Prints the result as JSON, with every episode's reward and length.")
    .action(evaluate);
}

async function evaluate(path: string, flags: EvalFlags): Promise<void> {
  const { evaluatePolicy } = await import("../../../callbacks/index.js");
  const { openModel } = await import("../saved-run.js");
  const { model, env } = await openModel(path, flags);
  const options = {
    nEvalEpisodes: flags.episodes,
    stepLimit: flags.evalStepLimit,
    deterministic: !flags.stochastic,
    seed: flags.seed,
  };
  const result = await evaluatePolicy(model, env, options).finally(() => env.close());

  const [mean, std] = [result.meanReward, result.stdReward].map((x) => Number(x.toPrecision(5)));
  const summary = `Mean reward ${mean} ± ${std} over ${flags.episodes} episodes`;
  process.stdout.write(`${flags.json ? JSON.stringify(result) : summary}\n`);
}
