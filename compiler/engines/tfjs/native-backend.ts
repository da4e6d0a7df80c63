import { EngineError, messageOf } from "../../../core/errors.js";
import { process, requirePackage } from "../../../host/node.js";
import { tf } from "../../tf.js";
import { requireInstalled } from "../../optional-packages.js";

/** The package calls functions of node:util that Node 23 removed. */
const NEWEST_NODE = 22;

/** Makes TensorFlow's C library the active TF.js backend, for the whole process. */
export async function useNativeBackend(): Promise<{ usesGpu: boolean }> {
  requireInstalled("tfjs-node-gpu");
  if (parseInt(process.versions.node) > NEWEST_NODE) {
    throw new EngineError(
      `@tensorflow/tfjs-node-gpu does not work on Node ${process.versions.node}. ` +
        `Use Node ${NEWEST_NODE} or older, or engine: "webgpu".`,
    );
  }
  // TensorFlow otherwise prints several lines about the processor as it loads.
  process.env.TF_CPP_MIN_LOG_LEVEL ??= "1";
  try {
    requirePackage("@tensorflow/tfjs-node-gpu");
    if (!(await tf.setBackend("tensorflow"))) throw new Error("Its backend did not start.");
  } catch (cause) {
    throw new EngineError(
      `@tensorflow/tfjs-node-gpu is installed but cannot be loaded. Run "npm rebuild ` +
        `@tensorflow/tfjs-node-gpu", or use engine: "wasm". It said: ${messageOf(cause).split("\n")[0]}`,
      { cause },
    );
  }
  return { usesGpu: (tf.backend() as { isUsingGpuDevice?: boolean }).isUsingGpuDevice === true };
}
