import { Command } from "commander";
import { hidePasswords } from "../../core/inspect.js";
import { backtestCommand } from "./commands/backtest.js";
import { doctorCommand } from "./commands/doctor.js";
import { evalCommand } from "./commands/eval.js";
import { importCommand } from "./commands/import.js";
import { exportCommand } from "./commands/export.js";
import { plotCommand } from "./commands/plot.js";
import { recordCommand } from "./commands/record.js";
import { trainCommand } from "./commands/train.js";
import { tuneCommand } from "./commands/tune.js";
import { watchCommand } from "./commands/watch.js";
import { workerCommand } from "./commands/worker.js";
import { versionOf } from "../version.js";

/** The `steady-rl` command. Commands import what they need when they run, so that help is quick. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const program = new Command("steady-rl")
    .description("Trains and runs reinforcement learning agents.")
    .version(versionOf("steady-rl"))
    .addCommand(await trainCommand({ withSettings: args.includes("train") }))
    .addCommand(await tuneCommand({ withSettings: args.includes("tune") }))
    .addCommand(await workerCommand(args.includes("worker") ? args : []))
    .addCommand(evalCommand())
    .addCommand(importCommand())
    .addCommand(backtestCommand())
    .addCommand(exportCommand())
    .addCommand(plotCommand())
    .addCommand(recordCommand())
    .addCommand(watchCommand())
    .addCommand(doctorCommand());
  // The message about a mistyped flag repeats its value.
  const writeErr = (text: string): void => void process.stderr.write(hidePasswords(text));
  for (const command of [program, ...program.commands]) command.configureOutput({ writeErr });
  return program;
}
