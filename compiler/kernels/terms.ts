import type { Term } from "../graph/steps.js";
import type { FunctionBuilder } from "./function-builder.js";
import { HOST_FUNCTIONS, constant, op, type Vector } from "./ir.js";
import { FORMULAS } from "./vector-math.js";

const COMPARISONS = { equal: true, notEqual: true, less: true, lessEqual: true };

/** Emits a loop's terms for the first `count` lanes of one vector, and returns the value of each. */
export function emitTerms(
  fn: FunctionBuilder,
  terms: readonly Term[],
  count: number,
  read: (index: number) => Vector,
): Vector[] {
  const values: Vector[] = [];
  /** Comparisons also keep their bit mask, which a `select` can use as it is. */
  const masks = new Map<number, Vector>();

  const select = ([condition, a, b]: readonly number[]): Vector => {
    const mask = masks.get(condition) ?? fn.keep(op("notEqual", values[condition], constant(0)));
    masks.set(condition, mask);
    if (isZero(terms[a])) return op("andNot", values[b], mask);
    return isZero(terms[b]) ? op("and", values[a], mask) : op("blend", values[a], values[b], mask);
  };

  const emit = (term: Term, index: number): Vector => {
    if ("constant" in term) return constant(term.constant);
    if ("read" in term) return fn.keep(read(term.read));
    const name = term.op;
    if (name === "select") return fn.keep(select(term.operands));

    const operands = term.operands.map((operand) => values[operand]);
    if (isIn(COMPARISONS, name)) {
      masks.set(index, fn.keep(op(name, ...operands)));
      return op("and", masks.get(index)!, constant(1));
    }
    if (isIn(FORMULAS, name)) return fn.keep(FORMULAS[name](fn, operands[0]));
    if (isIn(HOST_FUNCTIONS, name))
      return fn.keep({ kind: "host", name, operands: operands.map((x) => fn.keep(x)), count });
    if ((name === "max" || name === "min") && isNumber(terms[term.operands[1]]))
      return fn.keep(op(name === "max" ? "raiseTo" : "lowerTo", ...operands));
    return fn.keep(op(name, ...operands));
  };
  terms.forEach((term, index) => values.push(emit(term, index)));
  return values;
}

function isIn<Table extends object>(table: Table, name: PropertyKey): name is keyof Table {
  return name in table;
}

function isZero(term: Term): boolean {
  return "constant" in term && Object.is(term.constant, 0);
}

function isNumber(term: Term): boolean {
  return "constant" in term && !Number.isNaN(term.constant);
}

const LONG_OPS = new Set(["exp", "log", "tanh", ...Object.keys(HOST_FUNCTIONS)]);

/** Roughly how many instructions the terms take. */
export function costOf(terms: readonly Term[]): number {
  const cost = (term: Term): number => ("op" in term ? (LONG_OPS.has(term.op) ? 24 : 1) : 0);
  return terms.reduce((sum, term) => sum + cost(term), 0);
}
