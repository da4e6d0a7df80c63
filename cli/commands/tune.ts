import { Command, type Option } from "commander";
import { seconds, wholeNumber, choiceFlag } from "../arguments.js";
import { addSettingFlags } from "../setting-flags.js";
import type { TuneFlags } from "../tuning/plan.js";

const NOTES = `
It also takes the flags of train, which set what all trials share. A flag for a setting in the
default space fixes that setting. A trial is scored by --eval-episodes episodes on an env of its own.

Examples:
  steady-rl tune --algo ppo --env ./my-env.js --n-envs 8 --timesteps 1e5 --out runs/search
  steady-rl tune --out runs/search --resume --trials 100
  steady-rl train --config runs/search/best_config.json --seeds 5`;

export async function tuneCommand(args: readonly string[]): Promise<Command> {
  const choice = (flags: string, help: string, ...names: string[]): Option =>
    choiceFlag(flags, `${help} By default ${names[0]}.`, ...names);
  const command = new Command("tune")
    .description("search for good hyperparameters, and write the best as a config for train")
    .option("--out <dir>", "The study's folder. By default a new one in runs/.")
    .option("--trials <n>", "How many trials the study should have. By default 50.", wholeNumber(1))
    .option("--jobs <n>", "Trials at a time. By default one per core.", wholeNumber(0))
    .option("--redis <url>", "Lets workers on other machines run trials too. --jobs may then be 0.")
    .option("--run-name <name>", 'The name under which they find it. By default "default".')
    .option("--space <file>", "A YAML or JSON file of what to search. By default the algorithm's.")
    .addOption(choice("--sampler <name>", "How values are chosen.", "tpe", "random"))
    .addOption(choice("--pruner <name>", "How poor trials end early.", "median", "halving", "none"))
    .option("--trial-timeout <seconds>", "Fails a trial that runs longer.", seconds)
    .option("--max-seconds <seconds>", "Starts no trial after this long.", seconds)
    .option("--resume", "Goes on with the study in --out.")
    .option("--retry-failed", "With --resume, runs the failed trials again.")
    .option("--objective <module>", "Scores trials in place of training. It exports space too.")
    .option("--minimize", "Seeks the lowest score of an --objective.")
    .option("--config <file>", "A YAML or JSON file of the settings that trials start from.")
    .option("--no-preset", "Starts from the algorithm's defaults.")
    .option("--quiet", "Prints nothing but warnings and errors.")
    .addHelpText("after", NOTES);
  const given = await addSettingFlags(command, args, []);
  return command.action(async (flags: TuneFlags) => {
    const { tuneFromFlags } = await import("../tuning/tune.js");
    await tuneFromFlags(flags, given);
  });
}
