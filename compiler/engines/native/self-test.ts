import { range, type LoopBody } from "../../graph/index.js";
import { integer } from "../../kernels/ir.js";
import { ModuleBuilder } from "../../kernels/module.js";
import { callLoop } from "../../kernels/products/blocks.js";
import type { Target } from "../../kernels/target.js";
import type { Heap } from "../cpu/heap.js";
import { instantiate } from "../cpu/instantiate.js";
import { linkNative } from "./link.js";
import { freeCode } from "./system.js";

/** Two whole vectors and a part of one. */
const LENGTH = 37;

const SUM_OF_TANH_AND_SIN: LoopBody = {
  terms: [
    { read: 0 },
    { op: "tanh", operands: [0] },
    { op: "sin", operands: [0] },
    { op: "add", operands: [1, 2] },
  ],
  results: [3],
  reduce: "add",
};

/** Runs one small loop, since an emulator may claim instructions that it gets wrong. */
export function computesRightly(target: Target, heap: Heap): boolean {
  const [input, output] = [heap.array(LENGTH, "float32"), heap.array(1, "float32")];
  input.set(range(LENGTH).map((i) => i / 16));
  const module = new ModuleBuilder(target);
  const task = module.addTask();
  const [from, to] = [input, output].map(({ byteOffset }) => task.pointer(integer(byteOffset)));
  callLoop(task, SUM_OF_TANH_AND_SIN, [LENGTH], [from, [1]], [to, [0]]);

  const { code, pages } = linkNative(module, target, heap.memory);
  instantiate({ ...code, memory: heap.memory })[0]();
  freeCode(pages);
  const expected = input.reduce((sum, x) => sum + Math.tanh(x) + Math.sin(x), 0);
  return Math.abs(output[0] - expected) < 1e-4;
}
