import { OptionError, inspect, type Space } from "../core/index.js";
import { recurrentCore, type Core, type CoreKind } from "./cores/core.js";
import { customExtractor, wholePolicy } from "./custom/custom-architecture.js";
import type { CustomModule, OutputName } from "./custom/custom-network.js";
import type { Extractor } from "./extractors/extractor.js";
import { createExtractor, kindFor } from "./extractors/index.js";
import type { EncoderName, ExtractorKind } from "./extractors/index.js";
import { dense, mlp, type ActivationName, type MlpLayers } from "./layers.js";
import type { Layer } from "./parameters.js";

const EXTRACTORS = { Mlp: "mlp", Cnn: "cnn", MultiInput: "multiInput" } as const;

/** As in SB2, the "Ln" of a recurrent policy is that of its LSTM. */
const FORMS = {
  "": { layerNorm: false, core: null },
  Ln: { layerNorm: true, core: null },
  Lstm: { layerNorm: false, core: "lstm" },
  LnLstm: { layerNorm: false, core: "lnLstm" },
} as const;

/** A built-in policy, such as `"MlpPolicy"` or `"CnnLstmPolicy"`. Only ARS has `"LinearPolicy"`. */
export type PolicyName = `${keyof typeof EXTRACTORS}${keyof typeof FORMS}Policy` | "LinearPolicy";

interface Preset {
  kind: ExtractorKind;
  layerNorm: boolean;
  core: CoreKind | null;
}

const PRESETS = new Map<string, Preset>(
  Object.entries(EXTRACTORS).flatMap(([start, kind]) =>
    Object.entries(FORMS).map(([form, parts]) => [`${start}${form}Policy`, { kind, ...parts }]),
  ),
);

/** The part of `policyKwargs` that every algorithm has. */
export interface NetworkOptions {
  activation: ActivationName;
  normalizeImages: boolean;
  channelsFirst?: boolean | readonly string[];
  /** What reads images. Null leaves it to the policy's name. */
  extractor: EncoderName | "custom" | null;
  /** The user's network, if the policy is "CustomPolicy" or the extractor "custom". */
  custom?: CustomModule;
  /** Each kind of policy reads it in its own way. */
  netArch?: unknown;
  featuresDim: number | null;
  entityAttention?: boolean;
  layerNorm: boolean | null;
  /** Null leaves it to the policy's name. */
  core: CoreKind | null;
  lstmHiddenSize: number;
  nLstmLayers: number;
}

/** Makes the parts of a network: an extractor, then any core, then bodies that end in heads. */
export interface Architecture {
  readonly kind: ExtractorKind;
  /** `prefix` begins the names of its parameters. For `gain`, see `dense`. */
  extractor(prefix?: string, gain?: number): Extractor;
  /** Nothing, for a policy without memory. */
  core(name: string, inputSize: number): Core | undefined;
  /** An MLP. For `gain`, see `dense`. */
  readonly body: (
    name: string,
    inputSize: number,
    widths: readonly number[],
    gain?: number,
  ) => Layer;
  /** The last layer, which is linear. */
  readonly head: typeof dense;
  /** The parts of a critic of states, or of actions. They differ from these only in a custom policy. */
  critic(kind: "value" | "q"): Architecture;
  /** The output of a custom policy that `extractor` gives. */
  readonly source?: { custom: CustomModule; output: OutputName };
  /** Whether that output is already the head's, so that `body` and `head` add nothing. */
  readonly givesHead?: boolean;
}

/** The parts that a policy's name stands for, with the changes that `options` make to them. */
export function architecture(
  name: PolicyName,
  observationSpace: Space,
  options: NetworkOptions & MlpLayers,
): Architecture {
  const { custom } = options;
  if (custom && options.extractor !== "custom") {
    if (options.core) {
      throw new OptionError(
        `A custom policy takes no policyKwargs.core. For memory, give the network as ` +
          `policyKwargs.extractor, with "MlpLstmPolicy".`,
      );
    }
    const preset = { kind: kindFor(observationSpace, options.normalizeImages), ...FORMS[""] };
    return wholePolicy(
      builtIn(preset, observationSpace, options),
      custom,
      Boolean(options.netArch),
    );
  }
  const preset = PRESETS.get(name);
  if (name === "LinearPolicy") {
    throw new OptionError(
      `Only ARS has "LinearPolicy". Here, use "MlpPolicy" with policyKwargs: { netArch: [] }.`,
    );
  }
  if (!preset) {
    throw new OptionError(
      `The policy is ${inspect(name)} but must be "MlpPolicy", "CnnPolicy" or "MultiInputPolicy", ` +
        `or one of their Ln, Lstm and LnLstm forms, such as "MlpLstmPolicy", or a custom ` +
        `network: a function, a tf.LayersModel or { module }.`,
    );
  }
  const parts = builtIn(preset, observationSpace, options);
  if (options.extractor !== "custom") return parts;
  if (!custom) {
    throw new OptionError(
      `policyKwargs.extractor is "custom", which only stands for one. Give the network itself.`,
    );
  }
  const extended: Architecture = {
    ...parts,
    kind: "mlp",
    extractor: (prefix = "") => customExtractor(custom, "features", `${prefix}features_extractor`),
    critic: () => extended,
  };
  return extended;
}

function builtIn(
  preset: Preset,
  observationSpace: Space,
  options: NetworkOptions & MlpLayers,
): Architecture {
  const {
    activation,
    linear = dense,
    between,
    lstmHiddenSize: hiddenSize,
    nLstmLayers: layers,
  } = options;
  const core = options.core ?? preset.core;
  const layerNorm = options.layerNorm ?? preset.layerNorm;
  const kind = preset.kind === "mlp" && options.extractor ? "cnn" : preset.kind;
  const parts: Architecture = {
    kind,
    extractor: (prefix = "", gain) =>
      createExtractor(kind, observationSpace, {
        ...options,
        name: `${prefix}features_extractor`,
        encoder: options.extractor as EncoderName | null,
        layerNorm,
        gain,
      }),
    core: (name, inputSize) =>
      core ? recurrentCore(name, inputSize, { kind: core, hiddenSize, layers }) : undefined,
    body: (name, inputSize, widths, gain) =>
      mlp(name, inputSize, { widths, activation, layerNorm, gain, linear, between }),
    head: linear,
    critic: () => parts,
  };
  return parts;
}
