import type { Term } from "../../../graph/steps.js";
import type { Code, FunctionBuilder } from "./function-builder.js";
import { ARITHMETIC, COMPARISONS, blend } from "./vector-math.js";

/** Emits a loop's terms for one vector, and returns the value of each. */
export function emitTerms(
  fn: FunctionBuilder,
  terms: readonly Term[],
  read: (index: number) => Code,
): Code[] {
  const values: Code[] = [];
  /** Comparisons also keep their bit mask, which a `select` can use as it is. */
  const masks = new Map<number, Code>();

  const select = ([condition, a, b]: readonly number[]): Code => {
    const mask =
      masks.get(condition) ?? fn.keep(COMPARISONS.notEqual(fn, values[condition], fn.constant(0)));
    masks.set(condition, mask);
    if (isZero(terms[a])) return `(v128.andnot${values[b]}${mask})`;
    return isZero(terms[b]) ? `(v128.and${values[a]}${mask})` : blend(mask, values[a], values[b]);
  };

  const emit = (term: Term, index: number): Code => {
    if ("constant" in term) return fn.constant(term.constant);
    if ("read" in term) return fn.keep(read(term.read));
    const { op } = term;
    if (op === "select") return fn.keep(select(term.operands));

    const operands = term.operands.map((operand) => values[operand]);
    if (isComparison(op)) {
      masks.set(index, fn.keep(COMPARISONS[op](fn, ...operands)));
      return `(v128.and${masks.get(index)}${fn.constant(1)})`;
    }
    if ((op === "max" || op === "min") && isNumber(terms[term.operands[1]])) {
      // One instruction instead of eight, and the same unless the second operand is NaN.
      return fn.keep(`(f32x4.p${op}${operands.join("")})`);
    }
    return fn.keep(ARITHMETIC[op](fn, ...operands));
  };
  terms.forEach((term, index) => values.push(emit(term, index)));
  return values;
}

function isZero(term: Term): boolean {
  return "constant" in term && Object.is(term.constant, 0);
}

function isComparison(op: string): op is keyof typeof COMPARISONS {
  return op in COMPARISONS;
}

function isNumber(term: Term): boolean {
  return "constant" in term && !Number.isNaN(term.constant);
}

const LONG_OPS = new Set(["exp", "log", "tanh", "sin", "cos", "asin", "acos", "atan2", "pow"]);

/** Roughly how many instructions the terms take. */
export function costOf(terms: readonly Term[]): number {
  const cost = (term: Term): number => ("op" in term ? (LONG_OPS.has(term.op) ? 24 : 1) : 0);
  return terms.reduce((sum, term) => sum + cost(term), 0);
}
