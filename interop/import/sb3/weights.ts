import { FormatError, inspect, sameShape, sizeOf, type Shape } from "../../../core/index.js";
import { transpose } from "../../../compiler/graph/layout.js";
import { copyOut, type Strided } from "../../../host/python/strided.js";
import type { Tensor } from "../python/torch.js";
import type { ObservationLayout } from "./observations.js";

/** One parameter of our network. */
export type ParameterSpec = {
  readonly name: string;
  readonly shape: Shape;
  readonly trainable?: boolean;
};

const SHARED_LAYERS = "mlp_extractor.shared_net";

/** The weights that read an extractor's features, where the MLP of that name is empty or absent. */
const HEADS = {
  "mlp_extractor.policy_net": /^(action_net\.weight|log_std)$/,
  "mlp_extractor.value_net": /^value_net\.weight$/,
  "actor.latent_pi": /^actor\w*\.(mu(\.0)?\.weight|log_std(\.weight)?)$/,
};
/** CrossQ's is number 1, after a norm that has a value of each kind for each feature. */
const FIRST_LAYER =
  /^(mlp_extractor\.\w+|q\w+\.q\w*_net|critic\w*\.qf\d+|actor\.latent_pi|action_net)\.[01]\.weight$/;
const FIRST_NORM = /\.0\.(scale|bias|ra_mean|ra_var)$/;

/** SB3's `state_dict`, and how its tensors become our parameters. */
export class SavedWeights {
  /** By SB3's names, in its order. */
  readonly tensors: ReadonlyMap<string, Tensor>;
  readonly #layout: ObservationLayout;
  /** By our names. */
  readonly #sources: Map<string, Tensor>;
  #featureOrder: readonly number[] | undefined;

  constructor(tensors: ReadonlyMap<string, Tensor>, layout: ObservationLayout) {
    this.tensors = tensors;
    this.#layout = layout;
    this.#sources = unshareLayers(this.tensors);
  }

  /** Whether actor and critic share layers with weights that ours each have a copy of. */
  get isSplit(): boolean {
    const names = [...this.tensors.keys()];
    const idOf = (name: string): string | undefined => this.tensors.get(name)?.id;
    return names.some(
      (name) =>
        name.startsWith(SHARED_LAYERS) ||
        (name.startsWith("critic.") && idOf(name) === idOf(name.replace("critic", "actor"))),
    );
  }

  /** From the weights, since SB3's defaults have changed over its versions. */
  netArch(): unknown {
    const widths = (name: string): number[] => layerWidths(this.#sources, name);
    const hidden = (name: string): number[] => widths(name).slice(0, -1);
    const only = ["q_net.q_net", "quantile_net.quantile_net", "action_net"].find(
      (name) => widths(name).length > 0,
    );
    if (only) return hidden(only);
    if (widths("critic.qf0").length === 0) {
      return { pi: widths("mlp_extractor.policy_net"), vf: widths("mlp_extractor.value_net") };
    }
    return { pi: [...widths("actor.latent_pi"), ...hidden("actor.mu")], qf: hidden("critic.qf0") };
  }

  /** Throws unless each of these has a tensor of its size, and no tensor is left over. */
  checkMatches(specs: readonly ParameterSpec[]): void {
    const used = new Set(specs.map((spec) => this.source(spec).id));
    const extra = [...this.tensors].find(([, { id }]) => !used.has(id));
    if (!extra) return;
    throw new FormatError(
      `it has the weights ${inspect(extra[0])}, which steady-rl's network lacks.`,
    );
  }

  source({ name, shape }: ParameterSpec): Tensor {
    const tensor = this.#sources.get(name);
    if (!tensor) throw new FormatError(`it lacks the weights "${name}".`);
    if (sameShape(withOurAxes(name, tensor).shape, shape)) return tensor;
    throw new FormatError(
      `its weights "${name}" have the shape ${inspect(tensor.shape)}, which does not fit its spaces.`,
    );
  }

  parameter(spec: ParameterSpec): Float32Array {
    const values = new Float32Array(sizeOf(spec.shape));
    this.convert(spec, this.source(spec), values);
    return values;
  }

  /** Writes `tensor` to `out` in our layout. It is the parameter, or an optimizer's state for it. */
  convert(spec: ParameterSpec, tensor: Strided, out: Float32Array): void {
    if (this.#rearrange(spec, tensor, out).every(Number.isFinite)) return;
    throw new FormatError(`it has NaN or an infinity in "${spec.name}".`);
  }

  #rearrange({ name, shape }: ParameterSpec, tensor: Strided, out: Float32Array): Float32Array {
    const array = withOurAxes(name, tensor);
    if (!sameShape(array.shape, shape)) {
      throw new FormatError(`its state for "${name}" has the shape ${inspect(tensor.shape)}.`);
    }
    if (/features_extractor.*\.linear\.0\.weight$/.test(name)) {
      // The last maps were flattened with their channels first.
      const channels = this.#sources.get(name.replace(/linear\.0\.weight$/, "cnn.4.bias"))!
        .shape[0];
      const [places, [row, column]] = [shape[0] / channels, array.strides];
      const strides = [row, row * places, column];
      return copyOut({ ...array, shape: [places, channels, shape[1]], strides }, out);
    }
    if (!this.#readsFeatures(name, shape)) return copyOut(array, out);
    const [width, stride] = [shape[1] ?? 1, array.strides[1] ?? 1];
    const order = (this.#featureOrder ??= this.#layout.featureOrder((path) => this.#cnnSize(path)));
    for (let row = 0; row < shape[0]; row++) {
      // A critic's rows for the actions come after the features, and stay where they are.
      const offset = array.offset + (order[row] ?? row) * array.strides[0];
      const line = { ...array, offset, shape: [width], strides: [stride] };
      copyOut(line, out.subarray(row * width));
    }
    return out;
  }

  #readsFeatures(name: string, shape: Shape): boolean {
    if (shape.length !== 2)
      return FIRST_NORM.test(name) && this.#sources.has(name.replace(FIRST_NORM, ".0.scale"));
    const isEmpty = (mlp: string): boolean => layerWidths(this.#sources, mlp).length === 0;
    return (
      FIRST_LAYER.test(name) ||
      Object.entries(HEADS).some(([mlp, head]) => head.test(name) && isEmpty(mlp))
    );
  }

  #cnnSize(path: string): number {
    const ending = `features_extractor${path && `.extractors.${path}`}.linear.0.bias`;
    return [...this.#sources].find(([name]) => name.endsWith(ending))![1].shape[0];
  }
}

/** PyTorch's dense weights are `[out, in]`, and its filters `[out, in, height, width]`. */
function withOurAxes(name: string, tensor: Strided): Strided {
  if (!name.endsWith(".weight")) return tensor;
  if (tensor.shape.length === 4) return transpose(tensor, [2, 3, 1, 0]);
  return tensor.shape.length === 2 ? transpose(tensor, [1, 0]) : tensor;
}

function layerWidths(tensors: ReadonlyMap<string, Tensor>, mlp: string): number[] {
  const widths: number[] = [];
  const [first, step] = tensors.has(`${mlp}.0.scale`) ? [1, 3] : [0, 2];
  for (let weight; (weight = tensors.get(`${mlp}.${first + step * widths.length}.weight`));) {
    widths.push(weight.shape[0]);
  }
  return widths;
}

/** Before SB3 1.8, actor and critic could share their first layers. Here each begins with a copy. */
function unshareLayers(tensors: ReadonlyMap<string, Tensor>): Map<string, Tensor> {
  const shift = 2 * layerWidths(tensors, SHARED_LAYERS).length;
  const renamed = [...tensors].flatMap(([name, tensor]) => {
    const [, mlp, index, kind] = /^mlp_extractor\.(\w+)\.(\d+)\.(\w+)$/.exec(name) ?? [];
    const names = !mlp
      ? [name]
      : mlp === "shared_net"
        ? ["policy_net", "value_net"].map((own) => `mlp_extractor.${own}.${index}.${kind}`)
        : [`mlp_extractor.${mlp}.${Number(index) + shift}.${kind}`];
    return names.map((ours) => [ours, tensor] as const);
  });
  return new Map(renamed);
}
