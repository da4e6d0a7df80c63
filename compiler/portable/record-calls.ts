import { sizeOf, type Shape, mapValues } from "../../core/index.js";
import { tf } from "../tf.js";
import { withMendedTf } from "../mending/mend.js";
import { unknownValue } from "../trace/kernels/lowering.js";
import { RecordingBackend, type KernelCall } from "../trace/recording-backend.js";
import { withoutVariables } from "../trace/variables.js";
import type { PortableDtype, PortableGraph, PortableNode } from "./portable-graph.js";

/** Where a captured function gets its tensors. */
export interface Sources {
  readonly rows: number;
  /** `[rows, ...rowShape]` */
  input(name: string, rowShape: Shape, dtype?: PortableDtype): tf.Tensor;
  parameter(name: string, shape: Shape): tf.Tensor;
}

export type Captured = (sources: Sources) => Readonly<Record<string, tf.Tensor>>;

/** The kernels that `compute` needs for its results, on one number of rows. */
export function recordCalls(compute: Captured, rows: number): PortableGraph {
  const calls: KernelCall[] = [];
  const backend = new RecordingBackend((call) => calls.push(call));
  const inputs: Record<string, tf.TensorInfo> = {};
  const parameters: Record<string, tf.TensorInfo> = {};
  const placeholder = (shape: Shape, dtype: PortableDtype): tf.Tensor =>
    tf.engine().makeTensorFromTensorInfo(backend.infoFor(unknownValue(shape, dtype)));
  const sources: Sources = {
    rows,
    input: (name, shape, dtype = "float32") =>
      (inputs[name] = placeholder([rows, ...shape], dtype)),
    parameter: (name, shape) => (parameters[name] = placeholder(shape, "float32")),
  };

  let graph!: PortableGraph;
  backend.record(() =>
    tf.tidy(() => {
      const outputs = withoutVariables(() => withMendedTf(() => compute(sources)));
      const numbering = new Numbering(backend);
      const named = {
        inputs: mapValues(inputs, (info) => numbering.add(info)),
        parameters: mapValues(parameters, (info) => numbering.add(info)),
      };
      for (const call of liveCalls(calls, Object.values(outputs))) numbering.addCall(call);
      const results = mapValues(outputs, (info) => numbering.find(info));
      const { tensors, constants, nodes } = numbering;
      graph = { tensors, ...named, constants, nodes, outputs: results };
    }),
  );
  return graph;
}

function liveCalls(calls: readonly KernelCall[], results: readonly tf.TensorInfo[]): KernelCall[] {
  const needed = new Set(results.map(({ dataId }) => dataId));
  const live = calls.toReversed().filter(({ inputs, outputs }) => {
    if (!outputs.some(({ dataId }) => needed.has(dataId))) return false;
    for (const { dataId } of Object.values(inputs)) needed.add(dataId);
    return true;
  });
  return live.reverse();
}

class Numbering {
  readonly tensors: { shape: Shape; dtype: PortableDtype }[] = [];
  readonly constants: { tensor: number; values: Float32Array }[] = [];
  readonly nodes: PortableNode[] = [];
  /** By shape too: on the cpu backend, a reshaped tensor shares its data's id with the original. */
  readonly #numbers = new Map<object, Map<string, number>>();

  constructor(readonly backend: RecordingBackend) {}

  add({ dataId, shape, dtype }: tf.TensorInfo): number {
    const number = this.tensors.push({ shape: [...shape], dtype: dtype as PortableDtype }) - 1;
    this.#alias(dataId, shape, number);
    return number;
  }

  addCall({ kernel, inputs, attrs, outputs }: KernelCall): void {
    const read = mapValues(inputs, (info) => this.find(info));
    if (kernel === "Identity") return this.#alias(outputs[0].dataId, outputs[0].shape, read.x);
    const given = Object.entries(attrs).filter(([, value]) => value !== undefined);
    this.nodes.push({
      kernel,
      inputs: read,
      attrs: structuredClone(Object.fromEntries(given)),
      outputs: outputs.map((info) => this.add(info)),
    });
  }

  /** A tensor that no kernel made is a constant. */
  find(info: tf.TensorInfo): number {
    const known = this.#numbers.get(info.dataId)?.get(info.shape.join());
    if (known !== undefined) return known;
    const { node } = this.backend.valueFor(info);
    const values = (node as { data: Float32Array }).data;
    const tensor = this.add(info);
    if (values.length === sizeOf(info.shape) && values.length > 1) {
      this.constants.push({ tensor, values });
    } else {
      // As a Fill, its shape can grow with the batch.
      const attrs = { shape: [...info.shape], value: values[0], dtype: info.dtype };
      this.nodes.push({ kernel: "Fill", inputs: {}, attrs, outputs: [tensor] });
    }
    return tensor;
  }

  #alias(dataId: object, shape: Shape, number: number): void {
    const byShape = this.#numbers.get(dataId) ?? new Map<string, number>();
    this.#numbers.set(dataId, byShape.set(shape.join(), number));
  }
}
