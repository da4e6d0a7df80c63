import { Command } from "commander";
import { anyNumber, seconds, wholeNumber } from "../arguments.js";
import { addSettingFlags } from "../setting-flags.js";
import type { TrainFlags } from "../training/plan.js";

const NOTES = `
A built-in env gets its tuned preset unless --config or --no-preset is given. Flags override both.
Write a schedule as "linear(3e-4, 0)", a list as 64,64, and turn a switch off with --no-NAME.

Examples:
  steady-rl train --algo auto --env ./my-env.js --seconds 60
  steady-rl train --algo ppo --env CartPole-v1
  steady-rl train --env ./my-env.js --n-envs 8 --timesteps 1e6 --out runs/mine
  steady-rl train --out runs/mine --resume
  steady-rl train --algo ./my-algo.js --env CartPole-v1
  steady-rl train --from imported.zip --timesteps 50_000`;

export async function trainCommand(args: readonly string[]): Promise<Command> {
  const command = new Command("train")
    // Padding every flag to the longest would leave no room to wrap the descriptions.
    .configureHelp({ padWidth: () => 30 })
    .description("train an agent, and write its model, checkpoints and logs to a run folder")
    .option("--out <dir>", "The run's folder. By default a new one in runs/.")
    .option("--config <file>", "A YAML or JSON file of settings, such as a run's config.json.")
    .option("--resume", "Goes on from the newest good checkpoint in --out, or of the last run.")
    .option("--seeds <n>", "Runs this many seeds, and reports their mean reward.", wholeNumber(2))
    .option("--jobs <n>", "Seeds at a time. By default one per core.", wholeNumber(1))
    .option("--redis <url>", "Lets workers on other machines play for IMPALA.")
    .option("--run-name <name>", 'The name under which they find the run. By default "default".')
    .option("--seconds <n>", "The time for --algo auto. With no other budget, 60.", seconds)
    .option("--target-reward <n>", "The mean reward at which --algo auto stops.", anyNumber)
    .option("--no-preset", "Starts from the algorithm's defaults.")
    .option("--no-diagnosis", "Does not play at the end to see how the run went.")
    .option("--ui [port]", "Serves a dashboard of the run, until Ctrl-C.", wholeNumber(0))
    .option("--quiet", "Prints nothing but warnings and errors.")
    .addHelpText("after", NOTES);
  const given = await addSettingFlags(command, args);
  return command.action((flags: TrainFlags) => run(flags, given));
}

async function run(flags: TrainFlags, given: readonly object[]): Promise<void> {
  let keepDashboard: (() => void) | undefined;
  if (flags.ui !== undefined) {
    const { startDashboard } = await import("../dashboard.js");
    flags.onFolder = (folder, { env, algo }) => {
      const own = /[./\\]/.test(algo) ? [`--algo=${algo}`] : [];
      const port = flags.ui === true ? [] : [`--port=${flags.ui}`];
      keepDashboard = startDashboard([`--env=${env}`, ...own, ...port, "--", folder]);
    };
  }
  const { trainIfAuto } = await import("../training/auto.js");
  if (!(await trainIfAuto(flags, given))) {
    await (await import("../training/train.js")).train(flags, given);
  }
  if (!keepDashboard || process.exitCode) return;
  process.stdout.write("The dashboard stays open. Ctrl-C closes it.\n");
  keepDashboard();
}
