import type { Step } from "../graph/steps.js";
import type { FunctionBuilder } from "./function-builder.js";
import { integer } from "./ir.js";
import { emitLoop } from "./loop.js";
import { emitDenseProduct } from "./products/dense.js";
import { emitSgemm, suitsBlas } from "./products/sgemm.js";
import { emitSparseProduct, suitsSparse } from "./products/sparse.js";
import { emitGather, emitScatter } from "./rows.js";
import type { Access } from "./vector-access.js";

/**
 * Emits a call to a step's kernel, with the address of each read, then of each write, and for a
 * product that of the packing area. Steps that differ only in those share one kernel.
 */
export function callStep(
  caller: FunctionBuilder,
  step: Step,
  addresses: readonly number[],
  withBlas: boolean,
): void {
  const views = [...step.reads, ...step.writes];
  const isSparse = step.kind === "matmul" && caller.target.skipsZeros && suitsSparse(step.reads);
  let key = isSparse ? "sparse" : step.kind + bodyKey(step);
  for (const { shape, strides, node } of views)
    key += ` ${shape.join()}/${strides.join()}/${node.dtype}`;

  caller.call(key, addresses.map(integer), (fn) => {
    const accesses = views.map(({ shape, strides, node }): Access => ({
      shape,
      strides,
      offset: 0,
      dtype: node.dtype,
    }));
    switch (step.kind) {
      case "loop":
        return emitLoop(fn, step, accesses, fn.parameters);
      case "matmul":
        if (withBlas && suitsBlas(accesses)) return emitSgemm(fn, accesses);
        return (isSparse ? emitSparseProduct : emitDenseProduct)(fn, accesses);
      case "gather":
        return emitGather(fn, accesses);
      case "scatter":
        return emitScatter(fn, accesses);
    }
  });
}

function bodyKey(step: Step): string {
  if (step.kind !== "loop") return "";
  let key = ` ${step.reduce} ${step.results.join()}`;
  for (const term of step.terms) {
    if ("op" in term) key += ` ${term.op}${term.operands.join()}`;
    else if ("read" in term) key += ` @${term.read}`;
    else key += Object.is(term.constant, -0) ? " -0" : ` ${term.constant}`;
  }
  return key;
}
