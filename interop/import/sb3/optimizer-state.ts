import { sizeOf } from "../../../core/arrays.js";
import type { Serializable } from "../../../core/serializable.js";
import type { ParameterSpec } from "../../../policies/parameters.js";
import type { OffPolicyNetwork } from "../../../policies/off-policy/parts.js";
import type { Policy } from "../../../policies/policy.js";
import { createOptimizer } from "../../../lib/optimizers/optimizer-options.js";
import type { Optimizer } from "../../../lib/optimizers/optimizer.js";
import { countParameters } from "../../../lib/parameters/parameter-store.js";
import { FormatError } from "../../../core/file-format.js";
import type { TorchFile } from "../python/torch.js";
import { entriesOf, listOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";
import { countOf } from "./hyperparameters.js";
import type { SavedWeights } from "./weights.js";

export type OptimizerOptions = Parameters<typeof createOptimizer>[0];

/** For each part of a network that has an optimizer: SB3's file for it, and its parameters there. */
const PARTS: Readonly<Record<string, { file: string; owns: RegExp }>> = {
  policy: { file: "policy.optimizer", owns: /^(?!log_ent_coef$)/ },
  q: { file: "policy.optimizer", owns: /^q_net\./ },
  actor: { file: "actor.optimizer", owns: /^actor\./ },
  critic: { file: "critic.optimizer", owns: /^critic\./ },
  entropy: { file: "ent_coef_optimizer", owns: /^log_ent_coef$/ },
};

/** PyTorch's names for each array of our optimizers' states. */
const ARRAYS: Readonly<Record<string, readonly string[]>> = {
  mean: ["exp_avg"],
  square: ["exp_avg_sq", "square_avg"],
  peak: ["max_exp_avg_sq"],
  velocity: ["momentum_buffer"],
};

/** `Descent` ignores the state of another optimizer than its own. */
const AFRESH = { optimizer: "none" };

export interface ImportedNetwork {
  readonly policy: Policy;
  readonly weights: SavedWeights;
  readonly policyKwargs: OptimizerOptions;
}

/** The state of the model's learner. An optimizer whose state cannot be used starts afresh. */
export async function importLearner(
  archive: Sb3Archive,
  network: ImportedNetwork,
  warn: (warning: string) => void,
): Promise<Serializable> {
  const descentOf = async (
    part: string,
    specs: readonly ParameterSpec[],
  ): Promise<Serializable> => {
    try {
      const file = await archive.torchFile(PARTS[part].file);
      return file ? importDescent(file, PARTS[part].owns, specs, network) : AFRESH;
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      warn(`The state in ${PARTS[part].file}.pth is left out: ${error.message}`);
      return AFRESH;
    }
  };
  const nUpdates = countOf(archive, "_n_updates");
  const { parts, parameters } = network.policy as Policy & Partial<OffPolicyNetwork>;
  if (!parts) return { nUpdates, descent: await descentOf("policy", parameters) };

  const descents: Record<string, Serializable> = {};
  for (const [name, part] of Object.entries(parts)) {
    descents[name] = await descentOf(name, part.parameters);
  }
  const timesteps = countOf(archive, "num_timesteps");
  return { nUpdates, timesteps, clock: timesteps, descents };
}

function importDescent(
  file: TorchFile,
  owns: RegExp,
  specs: readonly ParameterSpec[],
  { weights, policyKwargs }: ImportedNetwork,
): Serializable {
  const states = statesByTensor(file, owns, weights);
  // Plain SGD has no state, and neither has an optimizer that has taken no step.
  const isPlainSgd =
    policyKwargs.optimizer === "sgd" && policyKwargs.optimizerKwargs.momentum === 0;
  if (states.size === 0 || isPlainSgd) return AFRESH;
  const stateOf = (spec: ParameterSpec): ReadonlyMap<unknown, unknown> => {
    const state = states.get(weights.source(spec).id);
    if (!state) throw new FormatError(`it has none for "${spec.name}".`);
    return entriesOf(state);
  };
  const joined = (names: readonly string[]): Float32Array => {
    const all = new Float32Array(countParameters(specs));
    let offset = 0;
    for (const spec of specs) {
      const saved = names.map((name) => stateOf(spec).get(name)).find(Boolean);
      if (!saved) throw new FormatError(`it has no ${names[0]} for "${spec.name}".`);
      weights.convert(
        spec,
        file.tensor(saved),
        all.subarray(offset, (offset += sizeOf(spec.shape))),
      );
    }
    return all;
  };
  /** Adam's bias correction, 1 − βᵗ. */
  const mass = (beta: number): Float32Array => {
    const step = stateOf(specs[0]).get("step");
    const tensor = typeof step === "number" ? { data: [step], offset: 0 } : file.tensor(step);
    const steps = tensor.data[tensor.offset];
    if (!(steps >= 0)) throw new FormatError(`it has taken ${steps} steps.`);
    return Float32Array.of(1 - beta ** steps);
  };

  const [beta1, beta2] = policyKwargs.optimizerKwargs.betas;
  const scalars: Record<string, () => Float32Array> = {
    meanMass: () => mass(beta1),
    squareMass: () => mass(beta2),
    hasStarted: () => Float32Array.of(1),
  };
  const optimizer: Optimizer = createOptimizer(policyKwargs, { optimizer: "adam", eps: 1 });
  const state = Object.keys(optimizer.stateShapes(0)).map(
    (name) => [name, name in ARRAYS ? joined(ARRAYS[name]) : scalars[name]()] as const,
  );
  return { optimizer: optimizer.name, state: Object.fromEntries(state) };
}

/** PyTorch numbers an optimizer's parameters in the order of the `state_dict`, each only once. */
function statesByTensor(
  file: TorchFile,
  owns: RegExp,
  weights: SavedWeights,
): Map<string, unknown> {
  const saved = entriesOf(file.root);
  const states = entriesOf(saved.get("state"));
  const keys = listOf(entriesOf(listOf(saved.get("param_groups"))[0]).get("params"));
  const firstNames = new Map([...weights.tensors].reverse().map(([name, { id }]) => [id, name]));
  const ids = [...weights.tensors]
    .filter(([name, { id }]) => owns.test(name) && firstNames.get(id) === name)
    .map(([, { id }]) => id);
  const found = ids.map((id, i) => [id, states.get(keys[i])] as const);
  return new Map(found.filter(([, state]) => state));
}
