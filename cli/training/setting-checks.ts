import { OptionError, SteadyError, inspect } from "../../core/index.js";
import { COUNT, allows, describeValues } from "../../core/options/index.js";
import { BUILT_IN_ENVS } from "../../vec-env/sources/registry.js";
import { parseNumber } from "../arguments.js";
import { flagOf } from "../option-flags.js";
import { asBoolean } from "../text-values.js";
import { lastValue, type Settings } from "./settings.js";

/** The settings whose parts no schema describes, so that text in them is passed on as text. */
const FREE_FORM = ["envOptions", "wrappers", "split", "priceFormat"];

/** Refuses what the env would, but by the name that the user wrote. */
export function checkEnvSettings(settings: Settings): void {
  const { env, envOptions } = settings;
  const limit = envOptions?.maxEpisodeSteps;
  if (limit !== undefined && limit !== Infinity && !allows(COUNT, limit)) {
    throw new OptionError(
      `envOptions.maxEpisodeSteps is ${inspect(limit)} but must be ${describeValues(COUNT)}, or .inf for no limit.`,
    );
  }
  const forPrices = ["prices", "priceFormat", "split"].find((name) => settings[name] !== null);
  if (forPrices && Object.hasOwn(BUILT_IN_ENVS, env) && env !== "Trading-v0") {
    throw new OptionError(`${env} has no prices, so it takes no ${forPrices}. Trading-v0 does.`);
  }
}

/** Adds to an error the setting that caused it, if that is a number or a switch written as text. */
export function hintAtQuotes(error: unknown, settings: Settings): unknown {
  if (!(error instanceof SteadyError)) return error;
  const texts = (value: unknown, path: string): [string, string][] => {
    if (typeof value === "string") return [[path, value]];
    const parts = typeof value === "object" && value ? Object.entries(value) : [];
    return parts.flatMap(([name, part]) => texts(part, `${path}.${name}`));
  };
  for (const [path, text] of FREE_FORM.flatMap((name) => texts(settings[name], name))) {
    const meant = asBoolean(text) ?? parseNumber(text);
    if (Number.isNaN(meant) || !error.message.includes(inspect(text))) continue;
    error.message += ` In the settings, ${path} is text. Write it as ${meant}, without quotes.`;
    break;
  }
  return error;
}

/** Refuses a flag for one of these settings, which can have no effect `because` of something. */
export function refuseFlags(given: readonly object[], names: string[], because: string): void {
  const name = names.find((one) => lastValue(given, one) !== undefined);
  if (name) throw new OptionError(`${flagOf([name])} would have no effect, since ${because}.`);
}
