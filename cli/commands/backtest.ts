import { basename } from "node:path";
import type { Command } from "commander";
import type { BacktestOptions } from "../../trading/index.js";
import { anyNumber, choiceFlag } from "../arguments.js";
import { warn } from "../output.js";
import { modelCommand, PRICE_FORMAT_FLAG, WRAPPERS_FLAG } from "../playing-command.js";

interface BacktestFlags extends Omit<BacktestOptions, "wrappers"> {
  algo?: string;
  wrappers?: string;
  prices: string;
  priceFormat?: string;
  csv?: string;
  chart?: string;
  json?: boolean;
}

const PARTS = ["train", "validation", "test", "all"];
const FILLS = ["nextOpen", "nextClose", "close"];
const NOTES = `
The model trades with the settings and the feature statistics that it was trained with. Given the
prices that it was trained on, it trades their test part; given others, all of them.`;

export function backtestCommand(): Command {
  return modelCommand("backtest")
    .description("let a model trade through prices, and compare it with buying and holding")
    .requiredOption("--prices <file>", "A CSV file of prices.")
    .option(...PRICE_FORMAT_FLAG)
    .addOption(
      choiceFlag(
        "--part <name>",
        "The rows to trade on, by the dates of the model's split.",
        ...PARTS,
      ),
    )
    .option("--from <date>", "The first date to trade on, such as 2020-01-31.")
    .option("--to <date>", "The last date to trade on.")
    .option("--fee <share>", "Another fee, such as 0.001 for 0.1% of each trade.", anyNumber)
    .option("--slippage <share>", "Another slippage.", anyNumber)
    .option("--cash <amount>", "Another equity to start with.", anyNumber)
    .option("--price <column>", "Another column to trade.")
    .addOption(choiceFlag("--fill <when>", "Where orders are filled.", ...FILLS))
    .option(...WRAPPERS_FLAG)
    .option("--csv <file>", "Writes the position, equity and drawdown at each row.")
    .option("--chart <file>", "Writes an HTML page with the results and their charts.")
    .option("--json", "Prints the results as JSON.")
    .addHelpText("after", NOTES)
    .action(trade);
}

async function trade(path: string, flags: BacktestFlags): Promise<void> {
  const { algo, prices: file, priceFormat, csv, chart, json, ...options } = flags;
  const { backtest, formatBacktest } = await import("../../trading/index.js");
  const { checkBacktestFiles, writeBacktest } = await import("../../trading/write-backtest.js");
  const { openRun, readRunPrices } = await import("../saved-run.js");
  const { readSetting } = await import("../training/settings.js");
  await checkBacktestFiles({ csv, chart });
  const { file: modelFile, model, run } = await openRun(path, algo);
  const prices = await readRunPrices(file, priceFormat, run);
  const wrappers = readSetting("wrappers", flags.wrappers ?? run?.wrappers);
  const result = await backtest(model, prices, { ...options, wrappers });
  const title = `${modelFile} (${model.algorithm}) on ${basename(file)}`;
  await writeBacktest(result, { csv, chart, title });

  if (!json) return void process.stdout.write(`${formatBacktest(result)}\n`);
  for (const warning of result.warnings) warn(warning);
  process.stdout.write(`${JSON.stringify({ ...result, history: undefined })}\n`);
}
