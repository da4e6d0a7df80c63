import { EngineError, inspect } from "../../../core/index.js";
import { tf } from "../../tf.js";
import { openDevice, type Gpu } from "./device.js";
import { WebGpuEngine } from "./webgpu-engine.js";

/** GPUs that have passed the check, by name. */
const trusted = new Set<string>();

/** Opens an engine on `gpu`, which must first show that it computes as the other engines do. */
export async function startWebGpu(gpu: Gpu): Promise<WebGpuEngine> {
  const engine = new WebGpuEngine(await openDevice(gpu));
  try {
    if (!trusted.has(gpu.name)) await check(engine, gpu.name);
  } catch (error) {
    engine.dispose();
    throw error;
  }
  trusted.add(gpu.name);
  return engine;
}

/** A driver may optimize NaN away, and a diverged update would then overwrite good weights. */
async function check(engine: WebGpuEngine, name: string): Promise<void> {
  const [x, found] = [engine.slot([4]), engine.slot([4, 4])];
  x.data.set([2, 0, Infinity, NaN]);
  x.upload();
  const program = engine.compile([x], [found], ([x]) => {
    const sums = tf.matMul(x.reshape([4, 1]).tile([1, 4]), tf.ones([4, 4]));
    const isFinite = [x.mul(0), x.log(), x.relu().sqrt()].map((y) => y.isFinite().toFloat());
    return [tf.stack([...isFinite, sums.max(1)])];
  });
  program.run();
  await found.download();
  const expected = [1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 8, 0, Infinity, NaN];
  if (expected.every((value, i) => Object.is(value, found.data[i]))) return;
  throw new EngineError(
    `The GPU ${name} gave ${inspect(found.data.join())} in a test whose answer is ` +
      `${inspect(expected.join())}. Update its driver, or use engine: "wasm".`,
  );
}
