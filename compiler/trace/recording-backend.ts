import { EngineError, messageOf } from "../../core/errors.js";
import { tf } from "../tf.js";
import { constant, reshape } from "../graph/index.js";
import { KERNELS } from "./kernels/index.js";
import { typed, type Lowering, type Value } from "./kernels/lowering.js";
import { variableError } from "./variables.js";

/** Unique, because two copies of this package may share one TF.js. */
const NAME = `steady-rl-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;

export interface KernelCall {
  readonly kernel: string;
  readonly inputs: Readonly<Record<string, tf.TensorInfo>>;
  readonly attrs: object;
  readonly outputs: readonly tf.TensorInfo[];
}

/** A TF.js backend that computes nothing: each kernel adds nodes to a graph. */
export class RecordingBackend extends tf.KernelBackend {
  readonly #values = new WeakMap<object, Value>();
  /** Tensors that the traced code made from numbers. It may read those back. */
  readonly #literals = new WeakMap<object, tf.BackendValues>();

  constructor(readonly onCall?: (call: KernelCall) => void) {
    super();
  }

  /** Calls `body` with this as the active backend. */
  record<Result>(body: () => Result): Result {
    // setBackend could not restore a backend that is unset or still starting.
    const engine = tf.engine() as unknown as Record<string, unknown>;
    const { backendName, backendInstance, pendingBackendInit } = engine;
    Object.assign(engine, { backendName: NAME, backendInstance: this, pendingBackendInit: null });
    try {
      return body();
    } catch (error) {
      throw explainMissingKernel(error);
    } finally {
      Object.assign(engine, { backendName, backendInstance, pendingBackendInit });
    }
  }

  infoFor(value: Value): tf.TensorInfo {
    const dataId = {};
    this.#values.set(dataId, value);
    return { dataId, shape: [...value.shape], dtype: value.dtype };
  }

  /** A tensor from outside the trace is copied, where TF.js would move it away from its owner. */
  valueFor(info: tf.TensorInfo): Value {
    if (info instanceof tf.Variable && info.trainable) throw variableError("uses");
    const { dataId, shape, dtype } = info;
    let value = this.#values.get(dataId);
    if (!value) {
      value = typed(constant(tf.engine().readSync(dataId) as tf.TypedArray, shape), dtype);
      this.#values.set(dataId, value);
    }
    // On the cpu backend, a reshaped tensor shares its data's id with the original.
    return typed(reshape(value, shape), dtype);
  }

  override write(values: tf.BackendValues): object {
    const dataId = {};
    this.#literals.set(dataId, values);
    return dataId;
  }

  override readSync(dataId: object): tf.BackendValues {
    const values = this.#literals.get(dataId);
    if (values) return values;
    throw new EngineError(
      `A tensor's data was read while its function was being compiled, when it has none yet. ` +
        `Use tensor operations, such as tf.where in place of an if, or debug with engine: "tfjs".`,
    );
  }

  override async read(dataId: object): Promise<tf.BackendValues> {
    return this.readSync(dataId);
  }

  override disposeData(): boolean {
    return true;
  }

  override incRef(): void {}

  override numDataIds(): number {
    return 0;
  }

  override floatPrecision(): 32 {
    return 32;
  }

  override memory(): { unreliable: boolean } {
    return { unreliable: false };
  }
}

function recordKernel(kernel: string, lower: Lowering): tf.KernelFunc {
  return ({ inputs: given, attrs, backend }) => {
    const recorder = backend as RecordingBackend;
    const inputs: Record<string, tf.TensorInfo> = {};
    const values: Record<string, Value> = {};
    for (const [name, info] of Object.entries(given ?? {})) {
      if (info) values[name] = recorder.valueFor((inputs[name] = info));
    }
    const result = lower(values, (attrs ?? {}) as never);
    const outputs = [result].flat().map((value) => recorder.infoFor(value));
    recorder.onCall?.({ kernel, inputs, attrs: attrs ?? {}, outputs });
    return Array.isArray(result) ? outputs : outputs[0];
  };
}

function explainMissingKernel(error: unknown): unknown {
  const kernel = /^Kernel '(\w+)' not registered/.exec(messageOf(error))?.[1];
  if (!kernel) return error;
  return new EngineError(
    `The TF.js operation ${kernel} cannot be compiled. Write it with other operations, ` +
      `or use engine: "tfjs", which runs any operation but is far slower.`,
  );
}

for (const [kernelName, lower] of Object.entries(KERNELS)) {
  tf.registerKernel({ kernelName, backendName: NAME, kernelFunc: recordKernel(kernelName, lower) });
}
