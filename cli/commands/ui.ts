import { Command } from "commander";
import type { DashboardFlags } from "../dashboard.js";
import { PORT_FLAG, WRAPPERS_FLAG } from "../playing-command.js";
import { groupFlag } from "./plot.js";

export function uiCommand(): Command {
  return new Command("ui")
    .description("follow runs and searches as they train, in a page on this machine")
    .argument("[runs...]", "Folders that hold runs or searches, or progress.csv files.", ["runs"])
    .option(...PORT_FLAG)
    .addOption(groupFlag())
    .option("--env <id|module>", "The env in which checkpoints play, if it is your own.")
    .option("--algo <module>", "Their algorithm, if it is your own.")
    .option(...WRAPPERS_FLAG)
    .action(async (paths: string[], flags: DashboardFlags) =>
      (await import("../dashboard.js")).serveDashboard(paths, flags),
    );
}
