// TensorBoard's protocol buffers. The field numbers are those of its event.proto and summary.proto.
import protobuf from "protobufjs/minimal.js";
import { requirePackage } from "../../../host/node.js";
import type { Frame } from "../../../vec-env/env.js";
import type { Hyperparameters, LogRow, LogValue } from "../log-value.js";
import { histogram } from "./histogram.js";

type Writer = protobuf.Writer;

const varint = (field: number): number => field << 3;
const double = (field: number): number => (field << 3) | 1;
const nested = (field: number): number => (field << 3) | 2;
const float = (field: number): number => (field << 3) | 5;

const DT_STRING = 7;
const SESSION_START = 1;

/** The first event of every file. */
export function encodeVersion(): Uint8Array {
  return event(0).uint32(nested(3)).string("brain.Event:2").finish();
}

/** Tells a running TensorBoard to forget what it has read from `step` on. */
export function encodeRestart(step: number): Uint8Array {
  const writer = event(step).uint32(nested(7)).fork();
  return writer.uint32(varint(1)).int32(SESSION_START).ldelim().finish();
}

export function encodeRow(row: LogRow, step: number): Uint8Array {
  const writer = event(step).uint32(nested(5)).fork();
  for (const [key, value] of row) {
    writer.uint32(nested(1)).fork();
    writeValue(writer, key, value);
    writer.ldelim();
  }
  return writer.ldelim().finish();
}

function event(step: number): Writer {
  const wallTime = Date.now() / 1000;
  return protobuf.Writer.create().uint32(double(1)).double(wallTime).uint32(varint(2)).int64(step);
}

function writeValue(writer: Writer, key: string, value: LogValue): void {
  const isHyperparameters = typeof value === "object" && value.type === "hyperparameters";
  writer.uint32(nested(1)).string(isHyperparameters ? "_hparams_/session_start_info" : key);
  if (typeof value === "number") writer.uint32(float(2)).float(value);
  else if (typeof value === "string") writeText(writer, value);
  else if (value.type === "histogram") writeHistogram(writer, value.values);
  else if (value.type === "image") writeImage(writer, value.frame);
  else writePluginData(writer, "hparams", encodeHyperparameters(value));
}

function writeText(writer: Writer, text: string): void {
  writePluginData(writer, "text", new Uint8Array());
  writer.uint32(nested(8)).fork();
  writer.uint32(varint(1)).int32(DT_STRING);
  writer.uint32(nested(2)).fork().ldelim(); // The shape of a scalar is empty.
  writer.uint32(nested(8)).string(text).ldelim();
}

function writeHistogram(writer: Writer, values: Float64Array): void {
  const { min, max, count, sum, sumOfSquares, limits, counts } = histogram(values);
  writer.uint32(nested(5)).fork();
  [min, max, count, sum, sumOfSquares].forEach((x, i) => writer.uint32(double(i + 1)).double(x));
  for (const limit of limits) writer.uint32(double(6)).double(limit);
  for (const inBucket of counts) writer.uint32(double(7)).double(inBucket);
  writer.ldelim();
}

function writeImage(writer: Writer, { width, height, data }: Frame): void {
  // Few runs log images, and writers cannot await an import.
  const { encode } = requirePackage("fast-png") as typeof import("fast-png");
  writer.uint32(nested(4)).fork();
  writer.uint32(varint(1)).int32(height).uint32(varint(2)).int32(width).uint32(varint(3)).int32(3);
  writer.uint32(nested(4)).bytes(encode({ width, height, data, channels: 3 }));
  writer.ldelim();
}

function writePluginData(writer: Writer, plugin: string, content: Uint8Array): void {
  writer.uint32(nested(9)).fork().uint32(nested(1)).fork();
  writer.uint32(nested(1)).string(plugin).uint32(nested(2)).bytes(content);
  writer.ldelim().ldelim();
}

/** HParamsPluginData with a SessionStartInfo, whose first field maps names to values. */
function encodeHyperparameters({ values }: Hyperparameters): Uint8Array {
  const writer = protobuf.Writer.create().uint32(nested(3)).fork();
  for (const [name, value] of Object.entries(values)) {
    writer.uint32(nested(1)).fork().uint32(nested(1)).string(name).uint32(nested(2)).fork();
    if (typeof value === "boolean") writer.uint32(varint(4)).bool(value);
    // TensorBoard serves these as JSON, which has no infinities.
    else if (Number.isFinite(value)) writer.uint32(double(2)).double(Number(value));
    else writer.uint32(nested(3)).string(String(value));
    writer.ldelim().ldelim();
  }
  return writer.ldelim().finish();
}
