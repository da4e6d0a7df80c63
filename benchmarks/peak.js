import { once } from "node:events";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";
import { createEngine } from "#build/compiler/create-engine.js";

/** The GFLOPS that `cores` threads of an engine reach together, each multiplying matrices of its own. */
export async function measurePeak(engine, cores) {
  const workerData = { engine, until: Date.now() + 2000 };
  const workers = Array.from(
    { length: cores },
    () => new Worker(new URL(import.meta.url), { workerData }),
  );
  const results = await Promise.all(workers.map((worker) => once(worker, "message")));
  return results.reduce((sum, [gigaflops]) => sum + gigaflops, 0);
}

/** GFLOPS of this thread on a product that stays in the first-level cache. */
function peakGigaflops({ engine: name, until }) {
  const size = 64;
  const engine = createEngine(name, { threads: 1, blas: false });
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

if (!isMainThread) parentPort.postMessage(peakGigaflops(workerData));
