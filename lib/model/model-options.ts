import { ENGINE_NAMES } from "../../compiler/create-engine.js";
import { boolean, choice, custom, integer, needs, text } from "../../core/options/index.js";
import { normalizeOption } from "./normalizing.js";
import { need } from "./option-needs.js";
import type { Need, Option, Resolved } from "../../core/options/index.js";
import { selfPlayOption } from "../self-play/options.js";

/** One thread and no BLAS ask for nothing, so they may stay while another engine is tried. */
function onEngines(engines: readonly string[], name: string, nothing: unknown): Need {
  return need(
    `engine: ${engines.map((engine) => `"${engine}"`).join(" or ")}`,
    ({ options }) => engines.includes(options.engine as string) || options[name] === nothing,
  );
}

/** The options that every algorithm has. */
export const modelOptions = {
  seed: integer({
    description: "Makes the run repeatable. Without one, a seed is drawn and kept in model.seed.",
    default: null,
    minimum: 0,
    maximum: Number.MAX_SAFE_INTEGER,
  }),
  engine: choice(ENGINE_NAMES, {
    description:
      'What trains the networks. "auto" is "webgpu" for a large model on a real GPU, else "native" where that runs, else "wasm". "tfjs" is eager, for debugging.',
    default: "auto",
  }),
  threads: needs(
    integer({
      description:
        "Threads for the native and wasm engines; by default one per core. They never change results.",
      default: null,
      minimum: 1,
    }),
    onEngines(["native", "wasm", "auto"], "threads", 1),
  ),
  blas: needs(
    boolean({
      description:
        "Whether the wasm engine uses a system BLAS that it finds. A loaded run that had none goes on without, unless this is given.",
      default: true,
    }),
    onEngines(["wasm", "auto"], "blas", false),
  ),
  scheduleTimesteps: needs(
    integer({
      description: "The timesteps that schedules span. By default they end with the learn() call.",
      default: null,
      minimum: 1,
    }),
    need("a schedule, such as learningRate: linear(3e-4, 0)", ({ hasSchedule }) => hasSchedule),
  ),
  normalize: normalizeOption,
  selfPlay: selfPlayOption,
  frozenParameters: custom<readonly string[]>({
    description:
      "Parameters that training leaves alone: whole names, or their beginning up to a dot.",
    default: [],
    type: "array",
    items: { type: "string" },
  }),
  verbose: integer({
    description: "From 1, prints a table of statistics as training goes.",
    default: 0,
    minimum: 0,
    maximum: 2,
  }),
  tensorboardLog: text({
    description: "A folder for TensorBoard event files, with a subfolder per run.",
    default: null,
  }),
  logDir: text({
    description: "A folder for progress.csv and log.jsonl, with a subfolder per run.",
    default: null,
  }),
  statsWindowSize: integer({
    description: "How many recent episodes the logged means cover.",
    default: 100,
    minimum: 1,
    maximum: 1_000_000,
  }),
};

/** What a set of options holds once every default is filled in. */
export type ResolvedAll<Options extends Record<string, Option>> = {
  readonly [Name in keyof Options]: Resolved<Options[Name]>;
};

export type ModelOptions = ResolvedAll<typeof modelOptions> & {
  readonly policyKwargs: Readonly<Record<string, unknown>>;
};
