import { Command } from "commander";
import { OptionError, hidePasswords } from "../core/index.js";
import { versionOf } from "../host/version.js";
import { backtestCommand } from "./commands/backtest.js";
import { checkCommand } from "./commands/check.js";
import { doctorCommand } from "./commands/doctor.js";
import { evalCommand } from "./commands/eval.js";
import { exportCommand } from "./commands/export.js";
import { importCommand } from "./commands/import.js";
import { matchCommand } from "./commands/match.js";
import { plotCommand } from "./commands/plot.js";
import { recordCommand } from "./commands/record.js";
import { trainCommand } from "./commands/train.js";
import { tuneCommand } from "./commands/tune.js";
import { uiCommand } from "./commands/ui.js";
import { watchCommand } from "./commands/watch.js";
import { workerCommand } from "./commands/worker.js";
import { checkWritable } from "./writable.js";

/** What `--out` names, where that need not be a file. */
const OUT_KINDS: Record<string, "folder" | "any"> = {
  train: "folder",
  tune: "folder",
  export: "any",
  import: "any",
};

/** The `steady-rl` command. Commands import what they need when they run, so that help is quick. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const program = new Command("steady-rl")
    .description("Trains and runs reinforcement learning agents.")
    .version(versionOf("steady-rl"))
    .addCommand(await trainCommand(args))
    .addCommand(await tuneCommand(args))
    .addCommand(await workerCommand(args))
    .addCommand(await checkCommand(args))
    .addCommand(evalCommand())
    .addCommand(matchCommand())
    .addCommand(importCommand())
    .addCommand(backtestCommand())
    .addCommand(exportCommand())
    .addCommand(uiCommand())
    .addCommand(plotCommand())
    .addCommand(recordCommand())
    .addCommand(watchCommand())
    .addCommand(doctorCommand());
  // The message about a mistyped flag repeats its value.
  const writeErr = (text: string): void => void process.stderr.write(hidePasswords(text));
  for (const command of [program, ...program.commands]) command.configureOutput({ writeErr });
  return program.hook("preAction", (_, command) => checkFlags(command));
}

/** The checks that several commands need before they begin. */
function checkFlags(command: Command): void {
  const flags = command.opts();
  if (flags.runName !== undefined && flags.redis === undefined) {
    throw new OptionError("--run-name names a run on a Redis server, so it needs --redis.");
  }
  const kind = OUT_KINDS[command.name()] ?? "file";
  for (const name of ["out", "csv", "chart"]) {
    if (typeof flags[name] === "string") checkWritable(`--${name}`, flags[name], kind);
  }
}
