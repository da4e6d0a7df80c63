import type { Command } from "commander";

/**
 * Gives a command a flag for each setting of a run, and returns the list that they fill. Help lists
 * those in `shown`, or else all. The flags come from the algorithms, which take a moment to load.
 */
export async function addSettingFlags(
  command: Command,
  shown?: readonly string[],
): Promise<readonly object[]> {
  const { OptionFlags } = await import("./option-flags.js");
  const { algorithmSchemas, RUN_SETTINGS } = await import("./training/settings.js");
  const nOwn = command.options.length;
  const settings = new OptionFlags(command);
  settings.add("The run:", [RUN_SETTINGS]);
  settings.add("The algorithm:", algorithmSchemas());
  for (const flag of command.options.slice(nOwn)) {
    if (shown && !shown.includes(flag.long!)) flag.hideHelp();
  }
  return settings.given;
}
