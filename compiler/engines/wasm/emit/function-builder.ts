/** WebAssembly text. */
export type Code = string;

/** An address: the value of a local, plus a fixed number of bytes. */
export interface Pointer {
  readonly local: string;
  readonly offset: number;
}

export function advance({ local, offset }: Pointer, bytes: number): Pointer {
  return { local, offset: offset + bytes };
}

export function addressOf({ local, offset }: Pointer): Code {
  return offset === 0
    ? `(local.get ${local})`
    : `(i32.add(local.get ${local})(i32.const ${offset}))`;
}

/** The memory argument of a load or store, then its lane if any, then its address. */
export function at(pointer: Pointer, lane: number | "" = ""): Code {
  return pointer.offset > 0
    ? `offset=${pointer.offset} ${lane}(local.get ${pointer.local})`
    : `${lane}${addressOf(pointer)}`;
}

/** Collects the statements of one function, whose parameters are all addresses. */
export class FunctionBuilder {
  readonly parameters: Pointer[];
  readonly #locals: string[] = [];
  readonly #constants = new Map<Code, Code>();
  #prologue = "";
  #body = "";

  constructor(parameterCount: number) {
    this.parameters = Array.from({ length: parameterCount }, (_, i) => ({
      local: `${i}`,
      offset: 0,
    }));
  }

  emit(statement: Code): void {
    this.#body += statement;
  }

  /** A new local, set to `value`. */
  variable(type: "i32" | "v128", value: Code): string {
    const local = this.#declare(type);
    this.emit(`(local.set ${local}${value})`);
    return local;
  }

  /** Evaluates a vector once, for use in several places. */
  keep(value: Code): Code {
    return value.startsWith("(local.get") ? value : `(local.get ${this.variable("v128", value)})`;
  }

  /** A vector of four equal values, made before any loop. */
  constant(value: number, type: "f32" | "i32" = "f32"): Code {
    const code = `(${type}x4.splat(${type}.const ${literal(value)}))`;
    if (!this.#constants.has(code)) {
      const local = this.#declare("v128");
      this.#prologue += `(local.set ${local}${code})`;
      this.#constants.set(code, `(local.get ${local})`);
    }
    return this.#constants.get(code)!;
  }

  /** Runs `body` `count` times, moving each pointer on by its step in bytes. */
  repeat(
    count: number,
    pointers: readonly Pointer[],
    steps: readonly number[],
    body: (pointers: readonly Pointer[]) => void,
  ): void {
    if (count === 0) return;
    if (count === 1) return body(pointers);

    const cursors = pointers.map((pointer, i) =>
      steps[i] === 0 ? pointer : { local: this.variable("i32", addressOf(pointer)), offset: 0 },
    );
    const moving = cursors.flatMap((cursor, i) =>
      steps[i] === 0 ? [] : [{ cursor, step: steps[i] }],
    );
    // The first moving pointer doubles as the counter.
    moving[0] ??= { cursor: { local: this.variable("i32", "(i32.const 0)"), offset: 0 }, step: 1 };
    const end = this.variable("i32", addressOf(advance(moving[0].cursor, count * moving[0].step)));
    this.emit("(loop ");
    body(cursors);
    for (const { cursor, step } of moving) {
      this.emit(`(local.set ${cursor.local}${addressOf(advance(cursor, step))})`);
    }
    this.emit(`(br_if 0(i32.ne${addressOf(moving[0].cursor)}(local.get ${end}))))`);
  }

  /** Covers `length` elements, `steps` bytes apart, in blocks of `size` and one shorter block. */
  blocks(
    length: number,
    size: number,
    pointers: readonly Pointer[],
    steps: readonly number[],
    body: (pointers: readonly Pointer[], size: number) => void,
  ): void {
    const rest = length % size;
    const blockSteps = steps.map((step) => step * size);
    this.repeat((length - rest) / size, pointers, blockSteps, (moved) => body(moved, size));
    if (rest > 0)
      body(
        pointers.map((pointer, i) => advance(pointer, steps[i] * (length - rest))),
        rest,
      );
  }

  /** The function's parameters, locals and body. */
  toString(): Code {
    const parameters = " i32".repeat(this.parameters.length);
    return `(param${parameters})(local ${this.#locals.join(" ")})${this.#prologue}${this.#body}`;
  }

  #declare(type: string): string {
    return `${this.parameters.length + this.#locals.push(type) - 1}`;
  }
}

function literal(value: number): string {
  if (Object.is(value, -0)) return "-0";
  return String(value).replace("Infinity", "inf").replace("NaN", "nan");
}
