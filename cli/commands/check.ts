import { Command } from "commander";
import { wholeNumber } from "../arguments.js";

interface CheckFlags {
  steps: number;
  skipRenderCheck?: boolean;
  strict?: boolean;
}

const NOTES = `
It exits with status 1 if it finds a mistake, and otherwise with 0.

Example:
  steady-rl check --env ./my-env.js --env-options "{ level: 2 }"`;

export async function checkCommand(args: readonly string[]): Promise<Command> {
  const command = new Command("check")
    .description("play an env at random, and list its mistakes")
    .option("--steps <n>", "Random steps to play. Lower it for a slow env.", wholeNumber(1), 1000)
    .option("--skip-render-check", "Does not call the env's render().")
    .option("--strict", "Exits with status 1 after a warning too.")
    .addHelpText("after", NOTES);
  if (!args.includes("check")) return command;

  const { OptionFlags } = await import("../option-flags.js");
  const { RUN_SETTINGS } = await import("../training/settings.js");
  const { env, envOptions, wrappers, prices, priceFormat, split } = RUN_SETTINGS.properties;
  const properties = { env, envOptions, wrappers, prices, priceFormat, split };
  const settings = new OptionFlags(command);
  settings.add("The env, as in train:", [{ ...RUN_SETTINGS, properties }]);
  return command.action((flags: CheckFlags) => check(flags, settings.given));
}

async function check(
  { steps, skipRenderCheck, strict }: CheckFlags,
  given: readonly object[],
): Promise<void> {
  const { OptionError } = await import("../../core/errors.js");
  const { inspectEnv, rejectMistakes } = await import("../../vec-env/check-env/check-env.js");
  const { envSource } = await import("../env-source.js");
  const { warn } = await import("../output.js");
  const { envOptionsOf } = await import("../training/env-options.js");
  const { checkEnvSettings } = await import("../training/setting-checks.js");
  const { lastValue, resolveSettings } = await import("../training/settings.js");
  if (!lastValue(given, "env")) {
    throw new OptionError("Say which env to check, as in --env ./my-env.js.");
  }
  const settings = resolveSettings(given);
  checkEnvSettings(settings);
  const { env, wrappers } = settings;
  const recipe = { source: envSource(env), envOptions: envOptionsOf(settings, "train"), wrappers };
  const findings = await inspectEnv(recipe, { steps, skipRenderCheck });
  findings.warnings.forEach((warning) => warn(warning));
  rejectMistakes(findings);
  const count = findings.warnings.length;
  const warnings = count === 0 ? "" : `, and ${count === 1 ? "1 warning" : `${count} warnings`}`;
  process.stdout.write(`No mistakes in ${env}${warnings}.\n`);
  if (strict && count > 0) process.exitCode = 1;
}
