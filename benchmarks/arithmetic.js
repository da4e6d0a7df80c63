import { CpuEngine } from "#build/compiler/engines/cpu/cpu-engine.js";
import { liveNodes } from "#build/compiler/passes/live-nodes.js";
import { trace } from "#build/compiler/trace/trace.js";

/** From now on, adds the floating-point operations of every matrix product that runs to `total`. */
export function countOperations() {
  const counter = { total: 0 };
  const { prepare } = CpuEngine.prototype;
  CpuEngine.prototype.prepare = function (body) {
    const products = liveNodes(trace(body)).filter(({ kind }) => kind === "matmul");
    const perRun = products.reduce(
      (sum, node) => sum + 2 * node.size * node.operands[0].shape[2],
      0,
    );
    const program = prepare.call(this, body);
    return { run: () => ((counter.total += perRun), program.run()) };
  };
  return counter;
}
