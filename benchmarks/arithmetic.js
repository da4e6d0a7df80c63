// How much arithmetic a run does, and how much the machine can do. Both look inside the wasm engine.
import { WasmEngine } from "#dist/lib/compiler/engines/wasm/wasm-engine.js";
import { liveNodes } from "#dist/lib/compiler/passes/live-nodes.js";
import { trace } from "#dist/lib/compiler/trace/trace.js";

/** From now on, adds the floating-point operations of every matrix product that runs to `total`. */
export function countOperations() {
  const counter = { total: 0 };
  const { prepare } = WasmEngine.prototype;
  WasmEngine.prototype.prepare = function (signature) {
    const products = liveNodes(trace(signature)).filter(({ kind }) => kind === "matmul");
    const perRun = products.reduce(
      (sum, node) => sum + 2 * node.size * node.operands[0].shape[2],
      0,
    );
    const program = prepare.call(this, signature);
    return { run: () => ((counter.total += perRun), program.run()) };
  };
  return counter;
}

/** GFLOPS of this thread on the product that suits it best: small for wasm, and large for BLAS. */
export function peakGigaflops(blas, until) {
  const size = blas ? 224 : 64;
  const engine = new WasmEngine({ threads: 1, blas });
  const [a, b] = [engine.slot([size, size]), engine.slot([size, size])];
  a.data.fill(1 / size);
  const chain = 8;
  const program = engine.compile([a], [b], ([x]) => [
    Array.from({ length: chain }).reduce((product) => product.matMul(x), x),
  ]);
  const speeds = [];
  while (Date.now() < until || speeds.length === 0) {
    const start = performance.now();
    let runs = 0;
    for (; performance.now() - start < 50; runs++) program.run();
    speeds.push((runs * chain * 2 * size ** 3) / (performance.now() - start) / 1e6);
  }
  return speeds.sort((x, y) => x - y)[speeds.length >> 1];
}
