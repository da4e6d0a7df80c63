import type { LearnOptions } from "../../callbacks/session.js";
import { OptionError, inspect } from "../../core/index.js";
import type { Policy } from "../../policies/policy.js";
import { optimizerOptions, type OptimizerName } from "../optimizers/optimizer-options.js";
import { checkNeeds, givenOptions, resolveOptions } from "../../core/options/index.js";
import type { OptionSchema } from "../../core/options/index.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import { selectParameters } from "../parameters/parameter-store.js";
import { defaultOptimizerOf, type Algorithm } from "./algorithm.js";
import { copiedFrom } from "./assignments.js";
import { takeCode } from "./custom/given-code.js";
import { modelOptions, type ModelOptions } from "./model-options.js";
import type { ModelParts } from "./model-parts.js";
import { missingSchedules, schedulesIn } from "./model-schedules.js";
import type { Situation } from "./option-needs.js";

/** `current` with a user's changes, which must leave the network as it is. */
export function changeOptions<Options extends ModelOptions>(
  schema: OptionSchema,
  current: Options,
  changes: unknown,
): Options {
  if (takeCode(undefined, changes).code) {
    throw new OptionError(
      "setOptions cannot take a custom extractor: the network is already built. Give it to the " +
        "constructor or to load.",
    );
  }
  const options = resolveOptions(schema, changes, current) as Options;
  checkSameNetwork(schema, current, options);
  return options;
}

/** Under another network, the weights would mean something else. */
function checkSameNetwork(schema: OptionSchema, before: ModelOptions, after: ModelOptions): void {
  const [old, given] = [before, after].map((options) => networkSettings(schema, options));
  for (const name of changedNames(old, given)) {
    throw new OptionError(
      `${name} cannot change from ${inspect(old[name])} to ` +
        `${inspect(given[name])}: the network is already built. Make a new model, and ` +
        `copy what fits with setParameters(old.getParameters(), { exactMatch: false }).`,
    );
  }
}

function networkSettings(
  { properties }: OptionSchema,
  options: ModelOptions & { useSde?: boolean },
): Record<string, unknown> {
  const settings = Object.entries(options.policyKwargs)
    .filter(([name]) => !(name in optimizerOptions))
    .map(([name, value]) => [`policyKwargs.${name}`, value] as const);
  const fixed = Object.entries(options).filter(([name]) => properties[name].isFixed);
  return { ...Object.fromEntries([...settings, ...fixed]), useSde: options.useSde };
}

/** Refuses `given` options that can have no effect. A model that is not new would change to `changed`. */
export function checkEffects<Options extends ModelOptions>(
  algorithm: Algorithm,
  parts: ModelParts<Options>,
  given: unknown,
  changed?: Options,
): void {
  const { optionSchema } = algorithm;
  const options = changed ?? parts.options;
  const chosen = options.policyKwargs.optimizer as OptimizerName | null | undefined;
  const situation: Situation<Options> = {
    options,
    policy: parts.policy,
    isCustom: parts.custom !== undefined,
    isNew: !changed,
    hasSchedule: Object.keys(schedulesIn(options)).length + missingSchedules(parts).length > 0,
    optimizer: chosen ?? defaultOptimizerOf(algorithm, options).optimizer,
  };
  const inherited = changed ? parts.options : copiedFrom(given);
  checkNeeds(optionSchema.title, givenOptions(optionSchema, given), situation, inherited);
}

export function checkLogName(
  { tbLogName }: LearnOptions,
  { tensorboardLog, logDir }: ModelOptions,
): void {
  if (tbLogName === undefined || tensorboardLog !== null || logDir !== null) return;
  throw new OptionError(
    `learn was given ${inspect(tbLogName)} as tbLogName, which would have no effect. It needs the ` +
      `model's option tensorboardLog or logDir. Otherwise, leave it out.`,
  );
}

export function checkFrozen({ frozenParameters }: ModelOptions, { parameters }: Policy): void {
  const frozen = selectParameters(parameters, frozenParameters);
  if (parameters.some(({ name, trainable }) => trainable !== false && !frozen.has(name))) return;
  throw new OptionError(
    `frozenParameters is ${inspect(frozenParameters)}, which leaves nothing to train. Freeze fewer.`,
  );
}

/** The changed options that compiled programs depend on. Null or "auto" in place of a number changes a program. */
export function structuralChanges<Options extends ModelOptions>(
  before: Options,
  after: Options,
  isLive: (name: string) => boolean,
): string[] {
  const isSwitch = (value: unknown): boolean => value === null || typeof value === "string";
  return changedNames(before, after).filter(
    (name) =>
      name in modelOptions || !isLive(name) || isSwitch(before[name]) || isSwitch(after[name]),
  );
}

function changedNames<Values extends object>(
  before: Values,
  after: Values,
): (keyof Values & string)[] {
  const names = Object.keys(after) as (keyof Values & string)[];
  return names.filter((name) => !isDeepStrictEqual(before[name], after[name]));
}
