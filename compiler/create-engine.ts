import { EngineError } from "../core/errors.js";
import type { Engine } from "./engine.js";
import type { CpuOptions } from "./engines/cpu/cpu-engine.js";
import { findNative } from "./engines/native/find-native.js";
import { NativeEngine } from "./engines/native/native-engine.js";
import { useNativeBackend } from "./engines/tfjs/native-backend.js";
import { TfjsEngine } from "./engines/tfjs/tfjs-engine.js";
import { WasmEngine } from "./engines/wasm/wasm-engine.js";
import { findGpu } from "./engines/webgpu/device.js";
import { hasRealGpu } from "./engines/webgpu/probe.js";
import { isInstalled } from "./optional-packages.js";

/** The values of the `engine` option. */
export const ENGINE_NAMES = ["auto", "native", "wasm", "webgpu", "tfjs", "tfjs-node-gpu"] as const;

export type EngineChoice = (typeof ENGINE_NAMES)[number];

/** Estimates of training's arithmetic, in floating-point operations. */
export interface Workload {
  readonly perGradientStep: number;
  /** For one step of all envs, with its share of the updates. */
  readonly perEnvStep: number;
}

/**
 * A gradient step is some hundred dispatches, and an env step waits for a round trip. These amounts
 * keep a CPU busy for a millisecond or more, which is longer than either should take.
 */
const WORTH_A_GPU: Workload = { perGradientStep: 2e8, perEnvStep: 1e8 };

/**
 * An engine whose downloads are synchronous, as `predict` needs. A model that trains eagerly also
 * predicts eagerly, since its policy may use operations that cannot be compiled.
 */
export function createEngine(choice: EngineChoice, options?: CpuOptions): Engine {
  if (choice === "tfjs" || choice === "tfjs-node-gpu") return new TfjsEngine();
  if (choice === "wasm") return new WasmEngine(options);
  const { target, problem } = findNative();
  if (target) return new NativeEngine(target, options);
  if (choice !== "native") return new WasmEngine(options);
  throw new EngineError(`The native engine cannot run here: ${problem} Use engine: "auto".`);
}

/** Whether an engine has what it needs here, short of trying a GPU. */
export function canStart(choice: EngineChoice): boolean {
  return choice === "native" ? findNative().target !== undefined : isInstalled(choice);
}

/** An engine to train on. Without a workload, `"auto"` takes the work to be small. */
export async function startEngine(
  choice: EngineChoice,
  { workload, ...options }: CpuOptions & { workload?: Workload } = {},
): Promise<Engine> {
  if (choice === "webgpu") return startOnGpu();
  if (choice === "tfjs-node-gpu") await useNativeBackend();
  if (choice === "auto" && workload && isWorthAGpu(workload) && (await hasRealGpu())) {
    try {
      return await startOnGpu();
    } catch (error) {
      // The GPU is not usable. `steady-rl doctor` gives the reason.
      if (!(error instanceof EngineError)) throw error;
    }
  }
  return createEngine(choice, options);
}

function isWorthAGpu({ perGradientStep, perEnvStep }: Workload): boolean {
  return perGradientStep >= WORTH_A_GPU.perGradientStep && perEnvStep >= WORTH_A_GPU.perEnvStep;
}

async function startOnGpu(): Promise<Engine> {
  const gpu = await findGpu();
  const { startWebGpu } = await import("./engines/webgpu/start.js");
  return startWebGpu(gpu);
}
