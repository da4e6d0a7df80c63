import { asBuffer } from "../../../host/node.js";
import { FormatError } from "../../../core/file-format.js";
import { PyName, PyObject, listOf, unexpected } from "../../../host/python/values.js";

/** An array of any size is a few instructions. Each makes one value at most, so this bounds memory. */
const MAX_INSTRUCTIONS = 1_000_000;
const MAX_INTEGER_BYTES = 255;
const STOP = 0x2e;

/**
 * Reads a pickle of protocol 2 to 5 as data. Dicts become Maps; lists, tuples and sets arrays; and
 * bytes views of `bytes`. Names become `PyName`s and calls `PyObject`s, so nothing runs. The result
 * may share parts or contain itself: walk it only to a known depth.
 */
export function readPickle(bytes: Uint8Array, maxInstructions = MAX_INSTRUCTIONS): unknown {
  if (bytes[0] !== 0x80 || !(bytes[1] >= 2 && bytes[1] <= 5)) {
    throw new FormatError("it is not a pickle of protocol 2 to 5.");
  }
  const machine = new Machine(asBuffer(bytes));
  for (let count = 0; count < maxInstructions; count++) {
    const opcode = machine.unsigned(1);
    if (opcode === STOP) return machine.pop();
    const instruction = INSTRUCTIONS[opcode];
    if (!instruction) throw machine.fault(`the instruction 0x${opcode.toString(16)}`);
    instruction(machine);
  }
  throw new FormatError(`its pickle is over the limit of ${maxInstructions} instructions.`);
}

/** The input, the stack and the memo of pickle's stack machine. */
class Machine {
  readonly memo = new Map<number, unknown>();
  readonly #bytes: Buffer;
  readonly #stack: unknown[] = [];
  readonly #marks: number[] = [];
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  fault(what: string): FormatError {
    return new FormatError(`its pickle cannot be read: it has ${what} before byte ${this.#at}.`);
  }

  take(length: number): Buffer {
    if (length < 0 || length > this.#bytes.length - this.#at) {
      throw new FormatError("its pickle is cut off.");
    }
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  unsigned(width: number): number {
    return this.take(width).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  /** Bytes that follow their count, which is `width` bytes wide. */
  counted(width: number): Buffer {
    return this.take(this.unsigned(width));
  }

  line(): string {
    const length = this.#bytes.indexOf("\n", this.#at) - this.#at;
    return this.take(length < 0 ? -1 : length + 1).toString("utf8", 0, length);
  }

  push(value: unknown): void {
    this.#stack.push(value);
  }

  get top(): unknown {
    if (this.#stack.length <= (this.#marks.at(-1) ?? 0)) throw this.fault("too few values");
    return this.#stack.at(-1);
  }

  pop(): unknown {
    const { top } = this;
    this.#stack.pop();
    return top;
  }

  /** The last `count` values, oldest first. */
  popMany(count: number): unknown[] {
    return Array.from({ length: count }, () => this.pop()).reverse();
  }

  mark(): void {
    this.#marks.push(this.#stack.length);
  }

  popMarked(): unknown[] {
    const mark = this.#marks.pop();
    if (mark === undefined) throw this.fault("no mark");
    return this.#stack.splice(mark);
  }

  recall(key: number): unknown {
    if (!this.memo.has(key)) throw this.fault("a reference to nothing");
    return this.memo.get(key);
  }
}

type Instruction = (machine: Machine) => unknown;

function pushes(make: Instruction): Instruction {
  return (machine) => machine.push(make(machine));
}

/** By opcode, with the names that Python's `pickletools` gives them. */
const INSTRUCTIONS: Readonly<Record<number, Instruction | undefined>> = {
  0x80: (m) => m.take(1), // PROTO
  0x95: (m) => m.take(8), // FRAME
  0x28: (m) => m.mark(), // MARK
  0x30: (m) => discard(m.pop()), // POP
  0x31: (m) => m.popMarked(), // POP_MARK

  0x4e: pushes(() => null), // NONE
  0x88: pushes(() => true), // NEWTRUE
  0x89: pushes(() => false), // NEWFALSE
  0x4b: pushes((m) => m.unsigned(1)), // BININT1
  0x4d: pushes((m) => m.unsigned(2)), // BININT2
  0x4a: pushes((m) => m.take(4).readInt32LE()), // BININT
  0x8a: pushes((m) => integer(m, m.counted(1))), // LONG1
  0x8b: pushes((m) => integer(m, m.counted(4))), // LONG4
  0x47: pushes((m) => m.take(8).readDoubleBE()), // BINFLOAT

  0x8c: pushes((m) => m.counted(1).toString()), // SHORT_BINUNICODE
  0x58: pushes((m) => m.counted(4).toString()), // BINUNICODE
  0x55: pushes((m) => m.counted(1).toString("latin1")), // SHORT_BINSTRING
  0x54: pushes((m) => m.counted(4).toString("latin1")), // BINSTRING
  0x43: pushes((m) => m.counted(1)), // SHORT_BINBYTES
  0x42: pushes((m) => m.counted(4)), // BINBYTES
  0x8e: pushes((m) => m.counted(8)), // BINBYTES8
  0x96: pushes((m) => m.counted(8)), // BYTEARRAY8

  0x29: pushes(() => []), // EMPTY_TUPLE
  0x5d: pushes(() => []), // EMPTY_LIST
  0x8f: pushes(() => []), // EMPTY_SET
  0x7d: pushes(() => new Map()), // EMPTY_DICT
  0x85: pushes((m) => m.popMany(1)), // TUPLE1
  0x86: pushes((m) => m.popMany(2)), // TUPLE2
  0x87: pushes((m) => m.popMany(3)), // TUPLE3
  0x74: pushes((m) => m.popMarked()), // TUPLE
  0x91: pushes((m) => m.popMarked()), // FROZENSET
  0x61: (m) => append(m.popMany(1), m.top), // APPEND
  0x65: (m) => append(m.popMarked(), m.top), // APPENDS
  0x90: (m) => append(m.popMarked(), m.top), // ADDITEMS
  0x73: (m) => setItems(m.popMany(2), m.top), // SETITEM
  0x75: (m) => setItems(m.popMarked(), m.top), // SETITEMS

  0x94: (m) => m.memo.set(m.memo.size, m.top), // MEMOIZE
  0x71: (m) => m.memo.set(m.unsigned(1), m.top), // BINPUT
  0x72: (m) => m.memo.set(m.unsigned(4), m.top), // LONG_BINPUT
  0x68: pushes((m) => m.recall(m.unsigned(1))), // BINGET
  0x6a: pushes((m) => m.recall(m.unsigned(4))), // LONG_BINGET

  0x63: pushes((m) => name([m.line(), m.line()])), // GLOBAL
  0x93: pushes((m) => name(m.popMany(2))), // STACK_GLOBAL
  0x52: pushes((m) => call(m.popMany(2))), // REDUCE
  0x81: pushes((m) => call(m.popMany(2))), // NEWOBJ
  0x92: pushes((m) => call(m.popMany(3))), // NEWOBJ_EX
  0x51: pushes((m) => call([new PyName("persistent_load"), m.popMany(1)])), // BINPERSID
  0x62: (m) => build(m.pop(), m.top), // BUILD
};

/** Little-endian two's complement. Beyond 2⁵³ it is rounded. */
function integer(machine: Machine, bytes: Buffer): number {
  if (bytes.length > MAX_INTEGER_BYTES) throw machine.fault("an integer that is too long");
  const sign = (bytes.at(-1) ?? 0) >= 0x80 ? -1 : 0;
  return bytes.reduceRight((value, byte) => value * 256 + byte, sign);
}

function name(parts: unknown[]): PyName {
  const wrong = parts.find((part) => typeof part !== "string" || part.length > 1000);
  if (wrong !== undefined) throw unexpected(wrong, "a name");
  return new PyName(parts.join("."));
}

function call([type, args]: unknown[]): PyObject {
  return new PyObject(type, listOf(args));
}

function append(values: unknown[], target: unknown): void {
  const list = target instanceof PyObject ? (target.items ??= []) : (listOf(target) as unknown[]);
  for (const value of values) list.push(value);
}

function setItems(pairs: unknown[], target: unknown): void {
  const map = target instanceof PyObject ? (target.entries ??= new Map()) : target;
  if (!(map instanceof Map) || pairs.length % 2 > 0) throw unexpected(target, "a dict of pairs");
  for (let i = 0; i < pairs.length; i += 2) map.set(pairs[i], pairs[i + 1]);
}

function build(state: unknown, target: unknown): void {
  if (!(target instanceof PyObject)) throw unexpected(target, "an object");
  target.state = state;
}

/** An object with a setter of its own gets its state by `setter(object, state)`, whose result is dropped. */
function discard(value: unknown): void {
  if (!(value instanceof PyObject) || value.args.length !== 2) return;
  const [target, state] = value.args;
  if (target instanceof PyObject) target.state ??= state;
}
