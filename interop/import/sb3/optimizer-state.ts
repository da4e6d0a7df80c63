import { FormatError, sizeOf, type Serializable } from "../../../core/index.js";
import { entriesOf, listOf } from "../../../host/python/values.js";
import type { TorchFile } from "../python/torch.js";
import type { Sb3Archive } from "./archive.js";
import { countOf } from "./hyperparameters.js";
import type { SavedWeights, ParameterSpec } from "./weights.js";

/** The part of `policyKwargs` that chooses the optimizer. */
export interface OptimizerOptions {
  readonly optimizer: string | null;
  readonly optimizerKwargs: { readonly momentum: number; readonly betas: readonly number[] };
}

/** For each part of a network that has an optimizer: SB3's file for it, and its parameters there. */
const PARTS: Readonly<Record<string, { file: string; owns: RegExp }>> = {
  policy: { file: "policy.optimizer", owns: /^(?!log_ent_coef$)/ },
  q: { file: "policy.optimizer", owns: /^(q|quantile)_net\./ },
  actor: { file: "actor.optimizer", owns: /^actor\./ },
  critic: { file: "critic.optimizer", owns: /^critic\./ },
  entropy: { file: "ent_coef_optimizer", owns: /^log_ent_coef$/ },
};

/** In the `state_dict`, but not parameters to PyTorch. */
const AVERAGES = /\.(ra_mean|ra_var|steps)$/;

/** A model ignores the state of another optimizer than its own. */
const NO_STATE = { optimizer: "none" };

export interface ImportedNetwork {
  readonly algorithm: string;
  readonly parameters: readonly ParameterSpec[];
  readonly weights: SavedWeights;
  readonly policyKwargs: OptimizerOptions;
}

/** The state of the model's learner. An optimizer whose state cannot be used starts afresh. */
export async function importLearner(
  archive: Sb3Archive,
  network: ImportedNetwork,
  warn: (warning: string) => void,
): Promise<Serializable> {
  const specsOf = (part: string): ParameterSpec[] =>
    network.parameters.filter(({ name }) => PARTS[part].owns.test(name));
  const descentOf = async (part: string): Promise<Serializable> => {
    try {
      const file = await archive.torchFile(PARTS[part].file);
      return file ? importDescent(file, PARTS[part].owns, specsOf(part), network) : NO_STATE;
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      warn(`The state in ${PARTS[part].file}.pth is left out: ${error.message}`);
      return NO_STATE;
    }
  };
  const nUpdates = countOf(archive, "_n_updates");
  const parts = ["q", "actor", "critic", "entropy"].filter((part) => specsOf(part).length > 0);
  const descents: Record<string, Serializable> = {};
  for (const part of parts.length > 0 ? parts : ["policy"]) descents[part] = await descentOf(part);
  const timesteps = countOf(archive, "num_timesteps");
  return { nUpdates, timesteps, clock: timesteps, descents };
}

function importDescent(
  file: TorchFile,
  owns: RegExp,
  specs: readonly ParameterSpec[],
  { algorithm, weights, policyKwargs }: ImportedNetwork,
): Serializable {
  const states = statesByTensor(file, owns, weights);
  // No optimizer steps a norm's averages, or TRPO's actor.
  const stepped = specs.filter(
    (spec) =>
      spec.trainable !== false && (algorithm !== "TRPO" || states.has(weights.source(spec).id)),
  );
  const optimizer = policyKwargs.optimizer ?? "adam";
  const { momentum } = policyKwargs.optimizerKwargs;
  const isPlain = algorithm === "CrossQ" && owns === PARTS.entropy.owns;
  const betas = isPlain ? [0.9, 0.999] : policyKwargs.optimizerKwargs.betas;
  // Plain SGD has no state, and neither has an optimizer that has taken no step.
  if (states.size === 0 || stepped.length === 0 || (optimizer === "sgd" && momentum === 0))
    return NO_STATE;
  const stateOf = (spec: ParameterSpec): ReadonlyMap<unknown, unknown> => {
    const state = states.get(weights.source(spec).id);
    if (!state) throw new FormatError(`it has none for "${spec.name}".`);
    return entriesOf(state);
  };
  const joined = (name: string): Float32Array => {
    const all = new Float32Array(specs.reduce((size, { shape }) => size + sizeOf(shape), 0));
    let offset = 0;
    for (const spec of specs) {
      const out = all.subarray(offset, (offset += sizeOf(spec.shape)));
      if (!stepped.includes(spec)) continue;
      const saved = stateOf(spec).get(name);
      if (!saved) throw new FormatError(`it has no ${name} for "${spec.name}".`);
      weights.convert(spec, file.tensor(saved), out);
    }
    return all;
  };
  /** Adam's bias correction, 1 − βᵗ. */
  const mass = (beta: number): Float32Array => {
    const step = stateOf(stepped[0]).get("step");
    const tensor = typeof step === "number" ? { data: [step], offset: 0 } : file.tensor(step);
    const steps = tensor.data[tensor.offset];
    if (!(steps >= 0)) throw new FormatError(`it has taken ${steps} steps.`);
    return Float32Array.of(1 - beta ** steps);
  };

  const velocity = momentum > 0 && { velocity: joined("momentum_buffer") };
  if (optimizer === "sgd") return { optimizer, state: { ...velocity } };
  if (optimizer.startsWith("rmsprop")) {
    const state = { square: joined("square_avg"), hasStarted: Float32Array.of(1), ...velocity };
    return { optimizer: velocity ? `${optimizer} with momentum` : optimizer, state };
  }
  const [mean, square] = ["exp_avg", "exp_avg_sq"].map(joined);
  const [meanMass, squareMass] = betas.map(mass);
  const state = { mean, square, meanMass, squareMass };
  if (optimizer !== "amsgrad") return { optimizer: "adam", state };
  return { optimizer, state: { ...state, peak: joined("max_exp_avg_sq") } };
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
    .filter(
      ([name, { id }]) => owns.test(name) && !AVERAGES.test(name) && firstNames.get(id) === name,
    )
    .map(([, { id }]) => id);
  const found = ids.map((id, i) => [id, states.get(keys[i])] as const);
  return new Map(found.filter(([, state]) => state));
}
