import { addressOf, advance, differ, integer } from "./ir.js";
import type { Block, Kernel, Local, Pointer, Scalar, Statement, Vector } from "./ir.js";
import type { ModuleBuilder } from "./module.js";
import type { Target } from "./target.js";

/** Collects the statements of one kernel. */
export class FunctionBuilder implements Kernel {
  readonly target: Target;
  readonly locals: Local[] = [];
  readonly parameters: Pointer[] = [];
  body: Statement[] = [];
  readonly #module: ModuleBuilder;

  constructor(
    module: ModuleBuilder,
    readonly parameterCount: number,
  ) {
    this.#module = module;
    this.target = module.target;
    while (this.parameters.length < parameterCount)
      this.parameters.push({ local: this.#declare("scalar"), offset: 0 });
  }

  emit(statement: Statement): void {
    this.body.push(statement);
  }

  /** The statements that `build` emits. */
  block(build: () => void): Block {
    const outer = this.body;
    const inner = (this.body = []);
    build();
    this.body = outer;
    return inner;
  }

  set(local: Local<"vector">, value: Vector): void;
  set(local: Local<"scalar">, value: Scalar): void;
  set(local: Local, value: Vector | Scalar): void {
    this.body.push({ kind: "set", local, value });
  }

  /** A new local, set to `value`. */
  vector(value: Vector): Local<"vector"> {
    const local = this.#declare("vector");
    this.set(local, value);
    return local;
  }

  scalar(value: Scalar): Local<"scalar"> {
    const local = this.#declare("scalar");
    this.set(local, value);
    return local;
  }

  pointer(address: Scalar): Pointer {
    return { local: this.scalar(address), offset: 0 };
  }

  /** Evaluates a vector once, for use in several places. */
  keep(value: Vector): Vector {
    return value.kind === "local" || value.kind === "constant" ? value : this.vector(value);
  }

  /** Calls the kernel that `build` defines. Calls with one `key` share a kernel. */
  call(key: string, values: readonly Scalar[], build: (fn: FunctionBuilder) => void): void {
    this.emit({ kind: "call", callee: this.#module.define(key, values.length, build), values });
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

    const moving: { cursor: Pointer; step: number }[] = [];
    const cursors = pointers.map((pointer, i) => {
      if (steps[i] === 0) return pointer;
      const cursor = this.pointer(addressOf(pointer));
      moving.push({ cursor, step: steps[i] });
      return cursor;
    });
    // The first moving pointer doubles as the counter.
    const counter = (moving[0] ??= { cursor: this.pointer(integer(0)), step: 1 });
    const end = this.scalar(addressOf(advance(counter.cursor, count * counter.step)));
    const pass = this.block(() => {
      body(cursors);
      for (const { cursor, step } of moving)
        this.set(cursor.local, addressOf(advance(cursor, step)));
    });
    this.emit({ kind: "loop", body: pass, condition: differ(counter.cursor.local, end) });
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

  /** Runs `body` for each place on the axes of `lengths`, which have their `steps` for each pointer. */
  nest(
    axes: readonly { length: number; steps: readonly number[] }[],
    pointers: readonly Pointer[],
    body: (pointers: readonly Pointer[]) => void,
  ): void {
    if (axes.length === 0) return body(pointers);
    this.repeat(axes[0].length, pointers, axes[0].steps, (moved) =>
      this.nest(axes.slice(1), moved, body),
    );
  }

  #declare<Type extends Local["type"]>(type: Type): Local<Type> {
    const local = { kind: "local", type, id: this.locals.length } as const;
    this.locals.push(local);
    return local;
  }
}
