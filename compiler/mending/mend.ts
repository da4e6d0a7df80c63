import { EngineError } from "../../core/errors.js";
import { tf } from "../tf.js";
import { RecordingBackend } from "../trace/recording-backend.js";
import { EAGER_REWRITES } from "./eager-rewrites.js";
import { MENDED_GRADIENTS } from "./mended-gradients.js";
import { REWRITES } from "./rewrites.js";
import type { Rewrites } from "./rewrite.js";

/** What we replace or read in TF.js's engine, which keeps some of it private. */
interface TfEngine {
  runKernel(kernel: string, inputs: object, attrs?: object): unknown;
  addTapeNode(
    name: string,
    inputs: object,
    outputs: tf.Tensor[],
    backward: unknown,
    saved: tf.Tensor[],
    attrs: unknown,
  ): void;
  customGrad(define: (...inputs: unknown[]) => { value: tf.Tensor }): unknown;
  isTapeOn(): boolean;
}

/** These bring wrong gradients of their own, in place of those of the kernels that they call. */
const WRONG_CUSTOM_GRADIENTS = new Set(
  ["fusedMatMul", "fusedConv2d", "fusedDepthwiseConv2d", "logSigmoid", "softmaxCrossEntropy"].map(
    (name) => name + tf.OP_SCOPE_SUFFIX,
  ),
);

/** Its custom gradient is right, and so is the gradient of that. */
const LOG_SOFTMAX = `logSoftmax${tf.OP_SCOPE_SUFFIX}`;

let isMended = false;
let isSecondOrder = false;

/**
 * Calls `forward`, which will be differentiated twice. It may not use a custom gradient, since the
 * tape does not see how that depends on the inputs.
 */
export function withoutCustomGradients<Result>(forward: () => Result): Result {
  const outer = isSecondOrder;
  isSecondOrder = true;
  try {
    return forward();
  } finally {
    isSecondOrder = outer;
  }
}

/**
 * Calls `body` with the faults of TF.js 4.22 mended, and then puts TF.js back as it was for the
 * user's own code.
 */
export function withMendedTf<Result>(body: () => Result): Result {
  if (isMended) return body();
  const originals = MENDED_GRADIENTS.map((config) => replaceGradient(config.kernelName, config));
  const methods = mendedMethods();
  Object.assign(tf.engine(), methods);
  isMended = true;
  try {
    return body();
  } finally {
    isMended = false;
    for (const name of Object.keys(methods)) Reflect.deleteProperty(tf.engine(), name);
    MENDED_GRADIENTS.forEach(({ kernelName }, i) => replaceGradient(kernelName, originals[i]));
  }
}

function mendedMethods(): Partial<TfEngine> {
  const engine = tf.engine() as unknown as TfEngine;
  const runKernel = engine.runKernel.bind(engine);
  const addTapeNode = engine.addTapeNode.bind(engine);
  const customGrad = engine.customGrad.bind(engine);
  return {
    runKernel(kernel, inputs, attrs = {}) {
      const rewritten = (table: Rewrites): tf.Tensor | tf.Tensor[] | undefined =>
        table[kernel] && tf.tidy(() => table[kernel]!(inputs as never, attrs as never));
      const isEager = !(tf.backend() instanceof RecordingBackend);
      // A trace with no gradient keeps its kernels whole, for checkpoints and exports.
      const simpler = isEager || engine.isTapeOn() ? rewritten(REWRITES) : undefined;
      return (
        simpler ??
        (isEager ? rewritten(EAGER_REWRITES) : undefined) ??
        runKernel(kernel, inputs, attrs)
      );
    },
    addTapeNode(name, inputs, outputs, backward, saved, attrs) {
      // Integers and booleans move in steps, so no gradient passes through them.
      const smooth = Object.entries<tf.Tensor | undefined>({ ...inputs }).filter(
        ([, input]) => input && input.dtype !== "int32" && input.dtype !== "bool",
      );
      const isCustom = backward && smooth.length > 0 && engine.isTapeOn();
      if (isSecondOrder && isCustom && name !== LOG_SOFTMAX) {
        throw new EngineError(
          `The network uses tf.customGrad, but a gradient of its gradient is needed, which ` +
            `tf.customGrad does not define. Write that part with other operations and stopGradient.`,
        );
      }
      addTapeNode(name, Object.fromEntries(smooth), outputs, backward, saved, attrs);
      // TF.js records the copy of a result before the result, which hides it from a second gradient.
      const tape = tf.engine().state.activeTape;
      tape.push(...tape.splice(-1 - saved.length, saved.length));
    },
    customGrad(define) {
      if (!WRONG_CUSTOM_GRADIENTS.has(tf.engine().state.activeScope?.name))
        return customGrad(define);
      return (...inputs: tf.Tensor[]) => define(...inputs, () => {}).value;
    },
  };
}

/** Returns the one that was there. */
function replaceGradient(
  kernelName: string,
  config: tf.GradConfig | undefined,
): tf.GradConfig | undefined {
  const original = tf.getGradient(kernelName) as tf.GradConfig | undefined;
  if (original) tf.unregisterGradient(kernelName);
  if (config) tf.registerGradient(config);
  return original;
}
