import type { Step } from "../../../graph/steps.js";
import { emitDenseProduct } from "../products/dense.js";
import { emitSgemm, suitsBlas } from "../products/sgemm.js";
import { emitSparseProduct, suitsSparse } from "../products/sparse.js";
import type { FunctionBuilder } from "./function-builder.js";
import { emitLoop } from "./loop.js";
import type { Access } from "./loop.js";
import type { ModuleBuilder } from "./module-builder.js";
import { emitGather, emitScatter } from "./rows.js";

/**
 * Defines the function for a step and returns its name. It takes the address of each read, then of
 * each write, then of the packing area. Steps that differ only in those share one function.
 */
export function defineStep(module: ModuleBuilder, step: Step, withBlas: boolean): string {
  const accesses = [...step.reads, ...step.writes].map(({ shape, strides, node }): Access => ({
    shape,
    strides,
    offset: 0,
    dtype: node.dtype,
  }));
  const isSparse = step.kind === "matmul" && suitsSparse(step.reads);
  const emit = (fn: FunctionBuilder): void => {
    switch (step.kind) {
      case "loop":
        return emitLoop(fn, step, accesses, fn.parameters.slice(0, -1));
      case "matmul":
        if (withBlas && suitsBlas(accesses)) return emitSgemm(fn, accesses);
        if (isSparse) return emitSparseProduct(module, fn, accesses);
        return emitDenseProduct(module, fn, accesses);
      case "gather":
        return emitGather(fn, accesses);
      case "scatter":
        return emitScatter(fn, accesses);
    }
  };
  return module.define(
    `${isSparse ? "sparse" : step.kind} ${JSON.stringify(accesses)}${bodyKey(step)}`,
    accesses.length + 1,
    emit,
  );
}

function bodyKey(step: Step): string {
  if (step.kind !== "loop") return "";
  // JSON would make null of NaN and the infinities, and 0 of −0.
  const terms = step.terms.map((term) =>
    "constant" in term ? `${term.constant} ${Math.sign(1 / term.constant)}` : term,
  );
  return JSON.stringify([terms, step.results, step.reduce]);
}
