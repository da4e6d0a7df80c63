import { Command } from "commander";
import { wholeNumber } from "../arguments.js";
import { addSettingFlags } from "../setting-flags.js";
import type { WorkerFlags } from "../worker/work.js";

const NOTES = `
A worker loads only what its own command line names, and refuses a run with another env or
objective. It also takes the flags of train that describe these, such as --env-options.
To keep a password out of the list of processes, put it in STEADY_RL_REDIS_PASSWORD.

Examples:
  steady-rl worker --redis redis://learner:6379 --env ./my-env.js
  steady-rl worker --redis redis://learner:6379 --objective ./objective.js
  steady-rl worker --redis redis://learner:6379 --config runs/search/config.json`;

export async function workerCommand(args: readonly string[]): Promise<Command> {
  const command = new Command("worker")
    .description("join runs on other machines, as IMPALA's actors or to run a search's trials")
    .requiredOption("--redis <url>", "The server that the run uses.")
    .option("--run-name <name>", 'The run to join. By default "default".')
    .option("--jobs <n>", "Actors, or trials at a time. By default one per core.", wholeNumber(1))
    .option("--objective <module>", "The objective of a search that has its own.")
    .option("--objective-options <object>", "The objective's options, such as {nEnvs: 4}.")
    .option("--export <name>", "The export of the objective's or the env's module.")
    .option("--config <file>", "The run's settings, such as a copy of its config.json.")
    .option("--no-preset", "Starts from the algorithm's defaults, if the search does.")
    .option("--once", "Exits after one run, in place of waiting for the next.")
    .option("--quiet", "Prints nothing but warnings and errors.")
    .addHelpText("after", NOTES);

  // The settings' flags come with the algorithms, which a worker with an objective never needs.
  const isOwn = (flag: string): boolean =>
    command.options.some(({ long }) => long === flag.split("=")[0]);
  const hasOthers = args.some((arg) => arg.startsWith("-") && !isOwn(arg));
  const given = await addSettingFlags(command, hasOthers ? args : [], ["--env", "--algo"]);
  return command.action(async (flags: WorkerFlags) => {
    const { work } = await import("../worker/work.js");
    await work(flags, given);
  });
}
