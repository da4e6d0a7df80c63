import type { Block, Comparison, HostFunction, Kernel, Local, Pointer } from "../../kernels/ir.js";
import type { Scalar, Statement, Vector } from "../../kernels/ir.js";
import { SELECTORS, swapLanes, type Values } from "./arithmetic.js";
import { BARE, BRANCH, X86 } from "./forms.js";
import { ARGUMENTS, newLabel, type Listing } from "./listing.js";
import { firstLanes, joinQuads, loadLanes, storeLanes, zeros, type Place } from "./moves.js";
import { HEAP, Memory, RSP, Register, VECTORS, type Operand } from "./operands.js";

/** What a kernel may call. */
export interface Callees {
  /** The position of each earlier kernel. */
  readonly kernels: readonly number[];
  /** The address of a function of the C library, on doubles. */
  readonly host: (name: HostFunction) => bigint;
}

/** Windows lets a C function use the first 32 bytes above its return address. */
const HOST_OPERANDS_START = 64;

/** Adds a kernel's instructions to `code`. Its arguments come on the stack, four bytes each. */
export function selectInstructions(kernel: Kernel, code: Listing, callees: Callees): void {
  const selection = new Selection(code, callees);
  for (let i = 0; i < kernel.parameterCount; i++) selection.takeArgument(i);
  selection.block(kernel.body);
}

class Selection implements Values {
  readonly #locals: Register[] = [];

  constructor(
    readonly code: Listing,
    readonly callees: Callees,
  ) {}

  takeArgument(index: number): void {
    const register = (this.#locals[index] = new Register(false));
    this.code.add(X86.mov, 0, register, undefined, new Memory(ARGUMENTS, 4 * index));
  }

  block(block: Block): void {
    for (const statement of block) this.#statement(statement);
  }

  inRegister(value: Vector, into?: Register): Register {
    const { code } = this;
    switch (value.kind) {
      case "local":
        return this.#locals[value.id];
      case "op":
        return SELECTORS[value.op](this, value.operands, into);
      case "load":
        return loadLanes(code, value.lanes, this.#place(value.lanes.pointer));
      case "quads": {
        const at = this.#place(value.pointer);
        return joinQuads(code, value.count, (quad) => at(quad * value.step));
      }
      case "swap":
        return swapLanes(code, this.inRegister(value.vector), value.distance);
      case "host":
        return this.#callHost(value.name, value.operands, value.count);
      case "constant":
      case "firstLanes":
        if (value.kind === "constant" && value.bits === 0) return zeros(code);
        return code.make(X86.movups, undefined, this.operand(value));
    }
  }

  operand(value: Vector): Operand {
    if (value.kind === "constant") return this.code.assembler.constant([value.bits]);
    if (value.kind === "firstLanes") return firstLanes(this.code, value.count);
    return this.inRegister(value);
  }

  #statement(statement: Statement): void {
    const { code } = this;
    switch (statement.kind) {
      case "set":
        return this.#set(statement.local, statement.value);
      case "store": {
        const { lanes, value } = statement;
        return storeLanes(code, lanes, this.#place(lanes.pointer), this.inRegister(value));
      }
      case "storeWord":
        return this.#storeWord(this.#place(statement.pointer)(0), statement.value);
      case "loop":
        return code.loop(() => {
          const start = newLabel();
          code.place(start);
          this.block(statement.body);
          this.#compare(statement.condition);
          code.jump(BRANCH[statement.condition.kind], start);
        });
      case "if": {
        const [otherwise, end] = [newLabel(), newLabel()];
        this.#compare(statement.condition);
        code.jump(statement.condition.kind === "below" ? BRANCH.notBelow : BRANCH.equal, otherwise);
        this.block(statement.body);
        if (statement.otherwise.length > 0) code.jump(BRANCH.always, end);
        code.place(otherwise);
        this.block(statement.otherwise);
        return code.place(end);
      }
      case "call": {
        const position = this.callees.kernels[statement.callee as number];
        statement.values.forEach((value, i) => this.#storeWord(new Memory(RSP, 4 * i), value));
        code.noteCall(4 * statement.values.length);
        return code.mark((assembler) => assembler.branch(BRANCH.call, position));
      }
      case "fenced":
        return this.block(statement.body);
      case "fence":
    }
  }

  #set({ id, type }: Local, value: Vector | Scalar): void {
    const isVector = type === "vector";
    const known = this.#locals[id];
    const result = isVector
      ? this.inRegister(value as Vector, known)
      : this.#scalar(value as Scalar, known);
    const home = known ?? (value.kind === "local" ? new Register(isVector) : result);
    if (home !== result)
      this.code.add(isVector ? X86.movups : X86.mov, this.code.size, home, undefined, result);
    this.#locals[id] = home;
  }

  #scalar(value: Scalar, into?: Register): Register {
    if (value.kind === "local") return this.#locals[value.id];
    const { code } = this;
    const result = into ?? new Register(false);
    switch (value.kind) {
      case "integer":
        code.add(X86.movImmediate, 0, undefined, undefined, result, value.value);
        break;
      case "add": {
        const { b } = value;
        const a = this.#scalar(value.a);
        const sum =
          b.kind === "integer" ? new Memory(a, b.value | 0) : new Memory(a, 0, this.#scalar(b));
        code.add(X86.lea, 0, result, undefined, sum);
        break;
      }
      case "times":
        code.add(X86.imul, 0, result, undefined, this.#scalar(value.a), value.factor);
        break;
      case "word":
        code.add(X86.mov, 0, result, undefined, this.#place(value.pointer)(0));
        break;
      case "firstLane":
        code.add(X86.movdTo, 16, this.inRegister(value.vector), undefined, result);
        break;
      case "notEqual":
      case "below":
        this.#compare(value);
        code.add(value.kind === "below" ? X86.setb : X86.setne, 0, undefined, undefined, result);
        code.add(X86.movzx, 0, result, undefined, result);
    }
    return result;
  }

  #compare({ a, b }: Comparison): void {
    this.code.add(X86.cmp, 0, this.#scalar(a), undefined, this.#scalar(b));
  }

  #storeWord(place: Memory, value: Scalar): void {
    if (value.kind === "integer")
      this.code.add(X86.movImmediate, 0, undefined, undefined, place, value.value);
    else this.code.add(X86.movTo, 0, this.#scalar(value), undefined, place);
  }

  #place({ local, offset }: Pointer): Place {
    return (bytes) => {
      const total = offset + bytes;
      const index = this.#locals[local.id];
      if (total === (total | 0)) return new Memory(HEAP, total, index);
      // An instruction reaches only 2 GiB, but a 32-bit sum wraps to the right address.
      const far = new Register(false);
      this.code.add(X86.lea, 0, far, undefined, new Memory(index, total | 0));
      return new Memory(HEAP, 0, far);
    };
  }

  /** Both calling conventions take doubles in xmm0 and xmm1, and give one in xmm0. */
  #callHost(name: HostFunction, operands: readonly Vector[], count: number): Register {
    const { code } = this;
    const at = (operand: number, lane = 0): Memory =>
      new Memory(RSP, HOST_OPERANDS_START + operand * code.size + 4 * lane);
    const registers = operands.map((operand) => this.inRegister(operand));
    registers.forEach((vector, i) => code.add(X86.movupsTo, code.size, vector, undefined, at(i)));
    const address = code.assembler.address(this.callees.host(name));
    code.noteCall(at(operands.length).offset);
    code.mark((assembler) => {
      assembler.raw(BARE.vzeroupper);
      for (let lane = 0; lane < count; lane++) {
        operands.forEach((_, i) => assembler.put(X86.cvtss2sd, VECTORS[i], at(i, lane), 16));
        assembler.put(X86.call, undefined, address);
        assembler.put(X86.cvtsd2ss, VECTORS[0], VECTORS[0], 16);
        assembler.put(X86.movssTo, VECTORS[0], at(0, lane), 16);
      }
    });
    return code.make(X86.movups, undefined, at(0));
  }
}
