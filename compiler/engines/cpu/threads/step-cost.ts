import { sizeOf } from "../../../../core/arrays.js";
import type { Step } from "../../../graph/steps.js";
import { costOf } from "../../../kernels/terms.js";

/** Roughly how many microseconds a step takes in WebAssembly. It depends on shapes alone, never on a timing. */
export function microseconds(step: Step): number {
  const call = 0.02;
  if (step.kind === "matmul") {
    return call + (sizeOf(step.reads[0].shape) * step.writes[0].shape[2]) / 20_000;
  }
  const instructions = step.kind === "loop" ? costOf(step.terms) : 2;
  const moves = step.reads.length + step.writes.length;
  return call + (sizeOf(step.writes[0].shape) * (instructions + moves)) / 32_000;
}
