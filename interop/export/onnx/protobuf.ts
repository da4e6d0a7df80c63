// ONNX's protocol buffers. The field numbers are those of its onnx.proto.
import protobuf from "protobufjs/minimal.js";
import type { Shape } from "../../../core/arrays.js";

const OPSET = 18;
const IR_VERSION = 8;

/** TensorProto.DataType */
export const ELEMENT_TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float64: 11,
  uint32: 12,
};

export type ElementType = keyof typeof ELEMENT_TYPES;

/** Numbers are integers: no operator that we use has a float attribute. */
export type Attributes = Readonly<Record<string, number | string | readonly number[]>>;

export interface OnnxNode {
  readonly op: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Attributes;
}

export interface Initializer {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: Shape;
  readonly data: ArrayBufferView;
}

/** An input or output. A size that is a string is known only at run time. */
export interface Port {
  readonly name: string;
  readonly type: ElementType;
  readonly shape: readonly (number | string)[];
  readonly doc: string;
}

export interface OnnxModel {
  readonly name: string;
  readonly nodes: readonly OnnxNode[];
  readonly initializers: readonly Initializer[];
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly metadata: Readonly<Record<string, string>>;
}

/** Fields by their number. A list repeats its field. */
type Message = { readonly [field: number]: Field | readonly Field[] };
type Field = number | string | Uint8Array | Message;

export function encodeModel(model: OnnxModel): Uint8Array {
  const message: Message = {
    1: IR_VERSION,
    2: "steady-rl",
    7: {
      1: model.nodes.map(nodeMessage),
      2: model.name,
      5: model.initializers.map(tensorMessage),
      11: model.inputs.map(portMessage),
      12: model.outputs.map(portMessage),
    },
    8: { 1: "", 2: OPSET },
    14: Object.entries(model.metadata).map(([key, value]) => ({ 1: key, 2: value })),
  };
  return write(protobuf.Writer.create(), message).finish();
}

function nodeMessage({ op, inputs, outputs, attributes }: OnnxNode): Message {
  const list = Object.entries(attributes).map(([name, value]): Message => {
    if (typeof value === "number") return { 1: name, 3: value, 20: 2 };
    return typeof value === "string" ? { 1: name, 4: value, 20: 3 } : { 1: name, 8: value, 20: 7 };
  });
  return { 1: inputs, 2: outputs, 3: outputs[0], 4: op, 5: list };
}

function tensorMessage({ name, type, shape, data }: Initializer): Message {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return { 1: shape, 2: ELEMENT_TYPES[type], 8: name, 9: bytes };
}

function portMessage({ name, type, shape, doc }: Port): Message {
  const sizes = shape.map((size): Message =>
    typeof size === "number" ? { 1: size } : { 2: size },
  );
  return { 1: name, 2: { 1: { 1: ELEMENT_TYPES[type], 2: { 1: sizes } } }, 3: doc };
}

function write(writer: protobuf.Writer, message: Message): protobuf.Writer {
  for (const [field, given] of Object.entries<Field | readonly Field[]>(message)) {
    for (const value of [given].flat()) {
      writer.uint32((Number(field) << 3) | (typeof value === "number" ? 0 : 2));
      if (typeof value === "number") writer.int64(value);
      else if (typeof value === "string") writer.string(value);
      else if (value instanceof Uint8Array) writer.bytes(value);
      else write(writer.fork(), value).ldelim();
    }
  }
  return writer;
}
