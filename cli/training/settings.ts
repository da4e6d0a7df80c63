import { OptionError, isRecord } from "../../core/index.js";
import * as option from "../../core/options/index.js";
import type { WrapperSource } from "../../vec-env/index.js";
import { ALGORITHMS } from "../../lib/index.js";
import { builtInAlgorithm } from "../algorithms.js";
import { readTextValues } from "../text-values.js";

/** What a run needs besides its algorithm's options. In a config file they stand side by side. */
export const RUN_SETTINGS = option.optionSchema("steady-rl train", {
  algo: option.text({
    description: `The algorithm: ${Object.keys(ALGORITHMS).join(", ")}, auto to have it chosen for you, or the path of a module with your own.`,
    default: "ppo",
  }),
  env: option.text({
    description: "A built-in id, gym:ID for a Gymnasium env, or the path of a module.",
    default: null,
  }),
  policy: option.text({
    description: "The policy's name, or the path of a module with a custom one.",
    default: "MlpPolicy",
  }),
  from: option.text({
    description: "A saved or imported model to train on from, for --timesteps more.",
    default: null,
  }),
  timesteps: option.integer({
    description: "The length of the whole run, rounded up to whole rollouts.",
    default: 100_000,
    minimum: 1,
  }),
  nEnvs: option.integer({
    description: "Copies of the env.",
    default: 1,
    minimum: 1,
    maximum: 65_536,
  }),
  vecEnv: option.choice(["dummy", "subproc", "thread"], {
    description: "Where the envs run: in this process, in child processes or in threads.",
    default: "dummy",
  }),
  envOptions: option.custom<Record<string, unknown> | null>({
    description: "Options for the env, such as {maxEpisodeSteps: 100}.",
    default: null,
    type: "object",
  }),
  wrappers: option.custom<readonly WrapperSource[]>({
    description: "Built-in env wrappers, innermost first, such as AtariWrapper.",
    default: [],
    title: "a list of wrappers, each a name or { name, options }",
    type: "array",
    items: {
      anyOf: [
        { type: "string", pattern: "^\\w+$" },
        {
          type: "object",
          properties: { name: { type: "string" }, options: { type: "object" } },
          required: ["name"],
          additionalProperties: false,
        },
      ],
    },
  }),
  prices: option.text({
    description: "For Trading-v0: a CSV file of prices.",
    default: null,
  }),
  priceFormat: option.custom<Record<string, unknown> | null>({
    description: "What that file leaves open, such as {dateOrder: dmy}.",
    default: null,
    type: "object",
  }),
  split: option.custom<Record<string, unknown> | null>({
    description:
      "The prices to hold out, as shares or first dates. By default {validation: 0.15, test: 0.15}.",
    default: null,
    type: "object",
  }),
  frameStack: option.integer({
    description: "Stacks this many observations.",
    default: 1,
    minimum: 1,
  }),
  saveFreq: option.integer({
    description:
      "Timesteps between checkpoints. By default one every 10 s, or as often as 1% of the time allows.",
    default: null,
    minimum: 1,
  }),
  keepLast: option.integer({
    description: "How many checkpoints to keep.",
    default: 5,
    minimum: 1,
  }),
  evalFreq: option.integer({
    description: "Timesteps between evaluations, which keep best_model.zip. None by default.",
    default: null,
    minimum: 1,
  }),
  evalEpisodes: option.integer({
    description: "Episodes in each evaluation.",
    default: 10,
    minimum: 1,
  }),
  evalStepLimit: option.integer({
    description:
      "An evaluation episode that has not ended after this many steps is an error. By default 100,000,000.",
    default: null,
    minimum: 1,
  }),
  logInterval: option.integer({
    description: "Updates between rows of the log. By default the algorithm's own.",
    default: null,
    minimum: 1,
  }),
});

/** The run's settings and the algorithm's options, in one flat object. */
export type Settings = option.Resolved<typeof RUN_SETTINGS> & {
  readonly env: string;
  readonly seed: number | null;
  readonly [option: string]: unknown;
};

export function algorithmSchemas(): option.OptionSchema[] {
  return [...new Set(Object.values(ALGORITHMS))].map(({ optionSchema }) => optionSchema);
}

/** The last value that any of these layers of settings gives to `name`. */
export function lastValue(layers: readonly unknown[], name: string): unknown {
  return layers.map((layer) => (isRecord(layer) ? layer[name] : undefined)).findLast(Boolean);
}

/** Merges and checks layers of settings, such as a preset and then flags. Later ones win. */
export function resolveSettings(
  layers: readonly unknown[],
  Algorithm = builtInAlgorithm(lastValue(layers, "algo")),
): Settings {
  const { title, properties } = Algorithm.optionSchema;
  const schema = option.optionSchema(title, { ...RUN_SETTINGS.properties, ...properties });
  let settings = option.resolveOptions(schema);
  for (const layer of layers) {
    settings = option.resolveOptions(schema, readTextValues(schema, layer), settings);
  }
  if (settings.env === null) {
    throw new OptionError(
      "Say which env to train on, as in --env CartPole-v1 or --env ./my-env.js.",
    );
  }
  return settings as Settings;
}

/** Checks one of the run's settings, which may be a flag's text. */
export function readSetting<Name extends keyof typeof RUN_SETTINGS.properties>(
  name: Name,
  value: unknown,
): option.Resolved<typeof RUN_SETTINGS>[Name] {
  return option.resolveOptions(RUN_SETTINGS, readTextValues(RUN_SETTINGS, { [name]: value }))[name];
}

/** The settings that the algorithm's constructor takes. */
export function algorithmOptions(settings: Settings): Record<string, unknown> {
  const entries = Object.entries(settings).filter(([name]) => !(name in RUN_SETTINGS.properties));
  return Object.fromEntries(entries);
}
