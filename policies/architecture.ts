import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import type { Space } from "../core/spaces/index.js";
import { recurrentCore } from "./cores/core.js";
import type { Core, CoreKind } from "./cores/core.js";
import type { Extractor } from "./extractors/extractor.js";
import { createExtractor } from "./extractors/index.js";
import type { EncoderName, ExtractorKind } from "./extractors/index.js";
import { mlp } from "./layers.js";
import type { ActivationName } from "./layers.js";
import type { Layer } from "./parameters.js";

const EXTRACTORS = { Mlp: "mlp", Cnn: "cnn", MultiInput: "multiInput" } as const;

/** As in SB2, the "Ln" of a recurrent policy is that of its LSTM. */
const FORMS = {
  "": { layerNorm: false, core: null },
  Ln: { layerNorm: true, core: null },
  Lstm: { layerNorm: false, core: "lstm" },
  LnLstm: { layerNorm: false, core: "lnLstm" },
} as const;

export type PolicyName = `${keyof typeof EXTRACTORS}${keyof typeof FORMS}Policy`;

const PRESETS = new Map(
  Object.entries(EXTRACTORS).flatMap(([start, kind]) =>
    Object.entries(FORMS).map(([form, parts]) => [`${start}${form}Policy`, { kind, ...parts }]),
  ),
);

/** The part of `policyKwargs` that every algorithm has. */
export interface NetworkOptions {
  activation: ActivationName;
  normalizeImages: boolean;
  /** What reads images. Null leaves it to the policy's name. */
  extractor: EncoderName | null;
  featuresDim: number | null;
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
  body(name: string, inputSize: number, widths: readonly number[], gain?: number): Layer;
}

/** The parts that a policy's name stands for, with the changes that `options` make to them. */
export function architecture(
  name: PolicyName,
  observationSpace: Space,
  options: NetworkOptions,
): Architecture {
  const preset = PRESETS.get(name);
  if (!preset) {
    throw new OptionError(
      `The policy is ${inspect(name)} but must be "MlpPolicy", "CnnPolicy" or "MultiInputPolicy", ` +
        `or one of their Ln, Lstm and LnLstm forms, such as "MlpLstmPolicy".`,
    );
  }
  const { activation, lstmHiddenSize: hiddenSize, nLstmLayers: layers } = options;
  const core = options.core ?? preset.core;
  const layerNorm = options.layerNorm ?? preset.layerNorm;
  const kind = preset.kind === "mlp" && options.extractor ? "cnn" : preset.kind;
  return {
    kind,
    extractor: (prefix = "", gain) =>
      createExtractor(kind, observationSpace, {
        ...options,
        name: `${prefix}features_extractor`,
        encoder: options.extractor ?? "nature",
        layerNorm,
        gain,
      }),
    core: (name, inputSize) =>
      core ? recurrentCore(name, inputSize, { kind: core, hiddenSize, layers }) : undefined,
    body: (name, inputSize, widths, gain) =>
      mlp(name, inputSize, { widths, activation, layerNorm, gain }),
  };
}
