import { addressOf, advance } from "../../kernels/ir.js";
import type { Block, Kernel, Lanes, Pointer } from "../../kernels/ir.js";
import type { Scalar, Statement, Vector, VectorOp } from "../../kernels/ir.js";
import { bytesPer } from "../../kernels/vector-access.js";

/** WebAssembly text. */
export type Code = string;

const LANES = [0, 1, 2, 3];

/** Picks lanes: 0 to 3 from the first operand, and 4 to 7 from the second. */
function shuffle(lanes: readonly number[]): Code {
  return `i8x16.shuffle ${lanes.flatMap((lane) => LANES.map((byte) => 4 * lane + byte)).join(" ")}`;
}

const INSTRUCTIONS: Record<VectorOp, Code> = {
  add: "f32x4.add",
  sub: "f32x4.sub",
  mul: "f32x4.mul",
  div: "f32x4.div",
  sqrt: "f32x4.sqrt",
  floor: "f32x4.floor",
  ceil: "f32x4.ceil",
  trunc: "f32x4.trunc",
  round: "f32x4.nearest",
  multiplyAdd: "f32x4.relaxed_madd",
  max: "f32x4.max",
  min: "f32x4.min",
  raiseTo: "f32x4.pmax",
  lowerTo: "f32x4.pmin",
  equal: "f32x4.eq",
  notEqual: "f32x4.ne",
  less: "f32x4.lt",
  lessEqual: "f32x4.le",
  and: "v128.and",
  andNot: "v128.andnot",
  xor: "v128.xor",
  blend: "v128.bitselect",
  addIntegers: "i32x4.add",
  subIntegers: "i32x4.sub",
  toExponent: "i32x4.shl",
  fromExponent: "i32x4.shr_s",
  toFloat: "f32x4.convert_i32x4_s",
  toInteger: "i32x4.trunc_sat_f32x4_s",
  zipLow: shuffle([0, 4, 1, 5]),
  zipHigh: shuffle([2, 6, 3, 7]),
};

const SCALAR_INSTRUCTIONS = { add: "add", notEqual: "ne", below: "lt_u" };

/** A kernel's parameters, locals and body. Only `relaxed` SIMD multiplies and adds in one instruction. */
export function renderKernel(kernel: Kernel, relaxed: boolean): Code {
  return new KernelRenderer(kernel, relaxed).render();
}

class KernelRenderer {
  /** The local of each constant. They are made before any loop. */
  readonly #constants = new Map<Code, number>();
  #fences = 0;

  constructor(
    readonly kernel: Kernel,
    readonly relaxed: boolean,
  ) {}

  render(): Code {
    const { parameterCount, locals } = this.kernel;
    const body = this.#block(this.kernel.body);
    const types = locals
      .slice(parameterCount)
      .map(({ type }) => (type === "vector" ? " v128" : " i32"));
    const declared = `(local${types.join("")}${" v128".repeat(this.#constants.size)})`;
    const prologue = [...this.#constants].map(([code, id]) => `(local.set ${id}${code})`);
    return `(param${" i32".repeat(parameterCount)})${declared}${prologue.join("")}${body}`;
  }

  #block(block: Block): Code {
    let code = "";
    for (const statement of block) code += this.#statement(statement);
    return code;
  }

  #statement(statement: Statement): Code {
    switch (statement.kind) {
      case "set":
        return `(local.set ${statement.local.id}${this.#value(statement.value)})`;
      case "store":
        return this.#store(statement.lanes, this.#value(statement.value));
      case "storeWord":
        return `(i32.store ${this.#at(statement.pointer)}${this.#value(statement.value)})`;
      case "loop":
        return `(loop ${this.#block(statement.body)}(br_if 0${this.#value(statement.condition)}))`;
      case "if": {
        const { condition, body, otherwise } = statement;
        return `(if${this.#value(condition)}(then ${this.#block(body)})(else ${this.#block(otherwise)}))`;
      }
      case "call":
        return `(call $${statement.callee}${this.#values(statement.values)})`;
      case "fenced":
        return `(block $never ${this.#block(statement.body)})`;
      case "fence": {
        // V8 would put all of a tile's loads first, and spill. It moves no work across this branch,
        // which is never taken, since no float's address is odd. It would drop a test that it had made.
        const odd = 2 * this.#fences++ + 1;
        return `(br_if $never(i32.eq(local.get ${statement.floats.local.id})(i32.const ${odd})))`;
      }
    }
  }

  #values(values: readonly (Vector | Scalar)[]): Code {
    let code = "";
    for (const value of values) code += this.#value(value);
    return code;
  }

  #value(value: Vector | Scalar): Code {
    switch (value.kind) {
      case "local":
        return `(local.get ${value.id})`;
      case "integer":
        return `(i32.const ${value.value | 0})`;
      case "times":
        return `(i32.mul${this.#value(value.a)}(i32.const ${value.factor | 0}))`;
      case "add":
      case "notEqual":
      case "below":
        return `(i32.${SCALAR_INSTRUCTIONS[value.kind]}${this.#value(value.a)}${this.#value(value.b)})`;
      case "word":
        return `(i32.load ${this.#at(value.pointer)})`;
      case "firstLane":
        return `(i32x4.extract_lane 0${this.#value(value.vector)})`;
      case "constant":
        return this.#constant(`(i32x4.splat(i32.const ${value.bits}))`);
      case "firstLanes":
        return this.#constant(
          `(v128.const i32x4 ${LANES.map((i) => (i < value.count ? -1 : 0)).join(" ")})`,
        );
      case "load":
        return value.lanes.dtype === "uint8"
          ? this.#loadBytes(value.lanes)
          : this.#loadWords(value.lanes);
      case "quads":
        return `(v128.load ${this.#at(value.pointer)})`;
      case "op":
        return this.#operation(value.op, value.operands);
      case "swap":
        return `(${shuffle(LANES.map((lane) => lane ^ value.distance))}${this.#value(value.vector).repeat(2)})`;
      case "host": {
        const operands = value.operands.map((operand) => this.#value(operand));
        return LANES.slice(0, value.count).reduce((vector, lane) => {
          const doubles = operands.map((x) => `(f64.promote_f32(f32x4.extract_lane ${lane}${x}))`);
          return `(f32x4.replace_lane ${lane}${vector}(f32.demote_f64(call $${value.name}${doubles.join("")})))`;
        }, operands[0]);
      }
    }
  }

  #operation(op: VectorOp, operands: readonly Vector[]): Code {
    if (op === "multiplyAdd" && !this.relaxed)
      return `(f32x4.add${this.#value(operands[2])}(f32x4.mul${this.#values(operands.slice(0, 2))}))`;
    const shift = op === "toExponent" || op === "fromExponent" ? "(i32.const 23)" : "";
    return `(${INSTRUCTIONS[op]}${this.#values(operands)}${shift})`;
  }

  #constant(code: Code): Code {
    const constants = this.#constants;
    if (!constants.has(code)) constants.set(code, this.kernel.locals.length + constants.size);
    return `(local.get ${constants.get(code)})`;
  }

  /** The memory argument of a load or store, then its lane if any, then its address. */
  #at(pointer: Pointer, lane: number | "" = ""): Code {
    return pointer.offset > 0
      ? `offset=${pointer.offset} ${lane}(local.get ${pointer.local.id})`
      : `${lane}${this.#value(addressOf(pointer))}`;
  }

  #loadWords({ pointer, stride, count }: Lanes): Code {
    if (stride === 0 || count === 1) return `(v128.load32_splat ${this.#at(pointer)})`;
    if (stride === 1 && count === 4) return `(v128.load ${this.#at(pointer)})`;
    const first = stride === 1 ? 2 : 1;
    let vector = `(v128.load${32 * first}_zero ${this.#at(pointer)})`;
    for (let lane = first; lane < count; lane++) {
      vector = `(v128.load32_lane ${this.#at(advance(pointer, 4 * stride * lane), lane)}${vector})`;
    }
    return vector;
  }

  #loadBytes({ pointer, stride, count }: Lanes): Code {
    if (stride === 1 && count === 4) {
      return `(i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero ${this.#at(pointer)})))`;
    }
    let vector = this.#value({ kind: "constant", bits: 0 });
    for (let lane = 0; lane < count; lane++) {
      vector = `(v128.load8_lane ${this.#at(advance(pointer, stride * lane), 4 * lane)}${vector})`;
    }
    return vector;
  }

  #store({ pointer, dtype, stride, count }: Lanes, value: Code): Code {
    const bytes = bytesPer(dtype);
    if (bytes === 4 && stride === 1 && count === 4)
      return `(v128.store ${this.#at(pointer)}${value})`;
    let code = "";
    for (let lane = 0; lane < count; lane++) {
      const target = this.#at(advance(pointer, bytes * stride * lane), (lane * 4) / bytes);
      code += `(v128.store${8 * bytes}_lane ${target}${value})`;
    }
    return code;
  }
}
