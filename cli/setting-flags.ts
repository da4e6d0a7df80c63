import { parseArgs } from "node:util";
import type { Command } from "commander";
import { messageOf } from "../core/errors.js";

/**
 * If `args` are for this command, gives it a flag for each setting of a run, and returns the list
 * that they fill. Help lists those in `shown`, or else all.
 */
export async function addSettingFlags(
  command: Command,
  args: readonly string[],
  shown?: readonly string[],
): Promise<readonly object[]> {
  // The flags come from the algorithms, which take a moment to load.
  if (!args.includes(command.name())) return [];
  const { OptionFlags } = await import("./option-flags.js");
  const { algorithmSchemas, RUN_SETTINGS } = await import("./training/settings.js");
  const { ownAlgorithm } = await import("./training/plan.js");
  const nOwn = command.options.length;
  const flags = new OptionFlags(command);
  flags.add("The run:", [RUN_SETTINGS]);
  try {
    const Own = await ownAlgorithm(peek(args));
    flags.add("The algorithm:", Own ? [Own.optionSchema] : algorithmSchemas());
  } catch (error) {
    // Help still works, and the cause is shown in place of complaints about the flags it hid.
    command.allowUnknownOption().allowExcessArguments();
    command.addHelpText("after", `\nThe algorithm's flags are missing: ${messageOf(error)}`);
    command.hook("preAction", () => Promise.reject(error as Error));
  }
  for (const flag of command.options.slice(nOwn)) {
    if (shown && !shown.includes(flag.long!)) flag.hideHelp();
  }
  return flags.given;
}

/** The flags that can name an algorithm, which must be read before the others are known. */
function peek(args: readonly string[]): Record<string, unknown> {
  const text = { type: "string" } as const;
  const options = { algo: text, config: text, out: text };
  return parseArgs({ args: [...args], options, strict: false }).values;
}
