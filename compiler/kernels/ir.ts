// The language of the CPU's kernels. Each is written once in it, and a target renders it.
import type { SlotDtype } from "../engine.js";

export interface Local<Type extends "vector" | "scalar" = "vector" | "scalar"> {
  readonly kind: "local";
  readonly type: Type;
  /** Counts from 0 in each function, the parameters first. */
  readonly id: number;
}

/** A place in the engine's memory: the value of a local, plus a fixed number of bytes. */
export interface Pointer {
  readonly local: Local<"scalar">;
  readonly offset: number;
}

/** Up to a vector of elements in memory, `stride` elements apart. */
export interface Lanes {
  readonly pointer: Pointer;
  readonly dtype: SlotDtype;
  readonly stride: number;
  readonly count: number;
}

/** Compares as unsigned integers, and gives 0 or 1. */
export interface Comparison {
  readonly kind: "notEqual" | "below";
  readonly a: Scalar;
  readonly b: Scalar;
}

/** A 32-bit integer, which may be an address. */
export type Scalar =
  | Local<"scalar">
  | Comparison
  | { readonly kind: "integer"; readonly value: number }
  | { readonly kind: "add"; readonly a: Scalar; readonly b: Scalar }
  | { readonly kind: "times"; readonly a: Scalar; readonly factor: number }
  | { readonly kind: "word"; readonly pointer: Pointer }
  | { readonly kind: "firstLane"; readonly vector: Vector };

export type VectorOp =
  | ("add" | "sub" | "mul" | "div" | "sqrt" | "floor" | "ceil" | "trunc" | "round")
  /** a · b + c, rounded once where the target can. */
  | "multiplyAdd"
  /** NaN if either operand is. */
  | ("max" | "min")
  /** Quicker, but they give the first operand if either is NaN. */
  | ("raiseTo" | "lowerTo")
  /** These give a mask: all of a lane's bits, or none. */
  | ("equal" | "notEqual" | "less" | "lessEqual")
  /** `andNot` is a & ~b. `blend` takes a where the mask, which comes last, is set, and else b. */
  | ("and" | "andNot" | "xor" | "blend")
  /** On int32 lanes. The shifts are by 23 bits, to a float's exponent and back with its sign. */
  | ("addIntegers" | "subIntegers" | "toExponent" | "fromExponent")
  /** `toInteger` drops the fraction and saturates, and makes 0 of NaN. */
  | ("toFloat" | "toInteger")
  /** In each four lanes, interleaves the first or the last two of a and b. */
  | ("zipLow" | "zipHigh");

/** Functions too rare in networks to be worth vectorizing, with their operand counts. */
export const HOST_FUNCTIONS = { sin: 1, cos: 1, asin: 1, acos: 1, atan2: 2, pow: 2 };

export type HostFunction = keyof typeof HOST_FUNCTIONS;

/** As many 32-bit lanes as the target has. Where there is a `count`, later lanes hold anything. */
export type Vector =
  | Local<"vector">
  | { readonly kind: "constant"; readonly bits: number }
  /** A mask of the first `count` lanes. */
  | { readonly kind: "firstLanes"; readonly count: number }
  /** The elements' bits. Bytes become int32. */
  | { readonly kind: "load"; readonly lanes: Lanes }
  /** `count` runs of four adjacent words, `step` bytes apart. */
  | {
      readonly kind: "quads";
      readonly pointer: Pointer;
      readonly step: number;
      readonly count: number;
    }
  | { readonly kind: "op"; readonly op: VectorOp; readonly operands: readonly Vector[] }
  /** Lane `i` takes lane `i ^ distance`. */
  | { readonly kind: "swap"; readonly distance: number; readonly vector: Local<"vector"> }
  | {
      readonly kind: "host";
      readonly name: HostFunction;
      readonly operands: readonly Vector[];
      readonly count: number;
    };

export type Statement =
  | { readonly kind: "set"; readonly local: Local; readonly value: Vector | Scalar }
  /** Stores bits. A byte is the lowest of its lane. */
  | { readonly kind: "store"; readonly lanes: Lanes; readonly value: Vector }
  | { readonly kind: "storeWord"; readonly pointer: Pointer; readonly value: Scalar }
  /** Runs once, and again while `condition` holds. */
  | { readonly kind: "loop"; readonly body: Block; readonly condition: Comparison }
  | {
      readonly kind: "if";
      readonly condition: Comparison;
      readonly body: Block;
      readonly otherwise: Block;
    }
  /** Calls the module's function with this index, or a BLAS. */
  | { readonly kind: "call"; readonly callee: number | "sgemm"; readonly values: readonly Scalar[] }
  /** A target that reorders code keeps it on its side of each `fence` in a `fenced` block. */
  | { readonly kind: "fenced"; readonly body: Block }
  | { readonly kind: "fence"; readonly floats: Pointer };

export type Block = readonly Statement[];

/** Its parameters are all addresses. */
export interface Kernel {
  readonly parameterCount: number;
  readonly locals: readonly Local[];
  readonly body: Block;
}

/** A kernel calls only earlier ones. Tasks take no parameters, and are called from outside. */
export interface Module {
  readonly kernels: readonly Kernel[];
  readonly tasks: readonly Kernel[];
}

export function op(name: VectorOp, ...operands: Vector[]): Vector {
  return { kind: "op", op: name, operands };
}

const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

export function constant(value: number): Vector {
  float[0] = value;
  return { kind: "constant", bits: floatBits[0] };
}

export function constantBits(bits: number): Vector {
  return { kind: "constant", bits };
}

export function integer(value: number): Scalar {
  return { kind: "integer", value };
}

export function plus(a: Scalar, b: Scalar): Scalar {
  return { kind: "add", a, b };
}

export function times(a: Scalar, factor: number): Scalar {
  return { kind: "times", a, factor };
}

export function differ(a: Scalar, b: Scalar): Comparison {
  return { kind: "notEqual", a, b };
}

export function wordAt(pointer: Pointer): Scalar {
  return { kind: "word", pointer };
}

export function advance({ local, offset }: Pointer, bytes: number): Pointer {
  return { local, offset: offset + bytes };
}

export function addressOf({ local, offset }: Pointer): Scalar {
  return offset === 0 ? local : plus(local, integer(offset));
}
