import { bytesOf, type Shape } from "../../../core/index.js";
import type { Size } from "../../../compiler/portable/portable-graph.js";
import { ELEMENT_TYPES } from "./protobuf.js";
import type { Attributes, ElementType, Initializer, OnnxModel } from "./protobuf.js";
import type { OnnxNode, Port } from "./protobuf.js";

/** A tensor of the graph, by its name. */
export type Name = string;
/** A number stands for a float32 scalar. */
export type Operand = Name | number;

/** Names the first axis of every input and output. */
export const BATCH = "batch";

/** Larger constants are not searched for a twin. */
const MAX_SHARED_BYTES = 256;

/** Collects an ONNX graph whose batch has any size. Equal nodes are made once, and unused ones dropped. */
export class OnnxBuilder {
  readonly #nodes: OnnxNode[] = [];
  readonly #initializers: Initializer[] = [];
  readonly #inputs: Port[] = [];
  readonly #outputs: Port[] = [];
  readonly #made = new Map<string, Name[]>();

  /** The first input's first axis must be the batch. */
  input(port: Port): Name {
    this.#inputs.push(port);
    return port.name;
  }

  output(port: Port, x: Name): void {
    this.#outputs.push(port);
    this.#nodes.push({ op: "Identity", inputs: [x], outputs: [port.name], attributes: {} });
  }

  op(op: string, operands: readonly Operand[], attributes: Attributes = {}): Name {
    return this.ops(op, operands, attributes, 1)[0];
  }

  /** An operator with `count` results. */
  ops(op: string, operands: readonly Operand[], attributes: Attributes, count: number): Name[] {
    const inputs = operands.map((x) => (typeof x === "number" ? this.floats([x], []) : x));
    return this.#once(JSON.stringify([op, inputs, attributes, count]), () => {
      const outputs = Array.from({ length: count }, (_, i) => `${op}_${this.#nodes.length}_${i}`);
      this.#nodes.push({ op, inputs, outputs, attributes });
      return outputs;
    });
  }

  constant(type: ElementType, data: ArrayBufferView, shape: Shape, name?: string): Name {
    const add = (): Name[] => {
      name ??= `constant_${this.#initializers.length}`;
      this.#initializers.push({ name, type, shape, data });
      return [name];
    };
    if (name !== undefined || data.byteLength > MAX_SHARED_BYTES) return add()[0];
    return this.#once(`${type} ${shape.join()} ${bytesOf(data).join()}`, add)[0];
  }

  floats(values: ArrayLike<number>, shape: Shape = [values.length]): Name {
    return this.constant("float32", Float32Array.from(values), shape);
  }

  /** An int64 list, which is computed from the batch if it grows with it. */
  ints(sizes: readonly Size[]): Name {
    if (sizes.every((size) => typeof size === "number")) {
      return this.constant("int64", BigInt64Array.from(sizes, BigInt), [sizes.length]);
    }
    const rows = this.op("Shape", [this.#inputs[0].name], { end: 1 });
    const perRow = sizes.map((size) => (typeof size === "number" ? 0 : size.perRow));
    const plus = sizes.map((size) => (typeof size === "number" ? size : size.plus));
    return this.op("Add", [this.op("Mul", [rows, this.ints(perRow)]), this.ints(plus)]);
  }

  /** A float32 scalar. */
  scalar(size: Size): Name {
    if (typeof size === "number") return this.floats([size], []);
    return this.cast(this.op("Squeeze", [this.ints([size])]), "float32");
  }

  cast(x: Operand, type: ElementType): Name {
    return this.op("Cast", [x], { to: ELEMENT_TYPES[type] });
  }

  reshape(x: Name, shape: readonly Size[]): Name {
    if (shape.includes(0) || shape.filter((size) => typeof size !== "number").length > 1) {
      return this.op("Reshape", [x, this.ints(shape)], { allowzero: 1 });
    }
    const known = shape.map((size) => (typeof size === "number" ? size : -1));
    return this.op("Reshape", [x, this.ints(known)]);
  }

  transpose(x: Name, perm: readonly number[]): Name {
    return perm.every((axis, i) => axis === i) ? x : this.op("Transpose", [x], { perm });
  }

  /** From `start` to before `end` along one axis. A negative number counts from the end. */
  slice(x: Name, axis: number, start: Size, end: Size, step = 1): Name {
    return this.op("Slice", [x, ...[start, end, axis, step].map((size) => this.ints([size]))]);
  }

  unsqueeze(x: Name, axes: readonly number[]): Name {
    return axes.length > 0 ? this.op("Unsqueeze", [x, this.ints(axes)]) : x;
  }

  expand(x: Operand, shape: readonly Size[]): Name {
    return this.op("Expand", [x, this.ints(shape)]);
  }

  finish(name: string, metadata: OnnxModel["metadata"] = {}): OnnxModel {
    const needed = new Set(this.#outputs.map((port) => port.name));
    const nodes = this.#nodes.toReversed().filter(({ inputs, outputs }) => {
      if (!outputs.some((output) => needed.has(output))) return false;
      for (const input of inputs) needed.add(input);
      return true;
    });
    const initializers = this.#initializers.filter((tensor) => needed.has(tensor.name));
    const [inputs, outputs] = [this.#inputs, this.#outputs];
    return { name, nodes: nodes.reverse(), initializers, inputs, outputs, metadata };
  }

  #once(key: string, make: () => Name[]): Name[] {
    if (!this.#made.has(key)) this.#made.set(key, make());
    return this.#made.get(key)!;
  }
}
