import { availableParallelism, cpus } from "node:os";
import { EngineError } from "../core/errors.js";
import { useNativeBackend } from "../compiler/engines/tfjs/native-backend.js";
import { findBlas } from "../compiler/engines/wasm/blas/find-blas.js";
import { hasRelaxedSimd } from "../compiler/targets/wasm/encode.js";
import { MAX_THREADS } from "../compiler/engines/cpu/cpu-engine.js";
import { findNative } from "../compiler/engines/native/find-native.js";
import { AVX512 } from "../compiler/targets/x86/target.js";
import { findGpu } from "../compiler/engines/webgpu/device.js";
import { startWebGpu } from "../compiler/engines/webgpu/start.js";
import { isInstalled } from "../compiler/optional-packages.js";
import { versionOf } from "../host/version.js";

interface Result {
  readonly found: string;
  /** What would make training faster. */
  readonly advice?: string;
}

export interface Finding extends Result {
  readonly subject: string;
}

const CHECKS: Record<string, () => Result | Promise<Result>> = {
  "steady-rl": () => ({
    found: `${versionOf("steady-rl")}, on Node ${process.versions.node} (${process.platform} ${process.arch})`,
  }),
  threads,
  native,
  wasm,
  blas,
  webgpu,
  "tfjs-node-gpu": tensorFlow,
};

/** Tries each thing that an engine can use, in the way that training would. */
export async function examineMachine(): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [subject, check] of Object.entries(CHECKS)) {
    try {
      findings.push({ subject, ...(await check()) });
    } catch (error) {
      if (!(error instanceof EngineError)) throw error;
      findings.push({ subject, found: "not usable", advice: error.message });
    }
  }
  return findings;
}

function threads(): Result {
  const cores = availableParallelism();
  const model = cpus().at(0)?.model.trim() ?? "an unknown processor";
  return { found: `up to ${Math.min(cores, MAX_THREADS)}, of ${cores} on ${model}` };
}

function native(): Result {
  const { target, problem } = findNative();
  if (!target) return { found: `not usable, so "auto" takes wasm. ${problem}` };
  return { found: `${target === AVX512 ? "AVX-512" : "AVX2"} with FMA: "auto" takes it` };
}

function wasm(): Result {
  const found = `SIMD ${hasRelaxedSimd() ? "with" : "without"} fused multiply-add`;
  if (hasRelaxedSimd() || findNative().target) return { found };
  return {
    found,
    advice: "Use Node 22 or later, whose WebAssembly can multiply and add in one instruction.",
  };
}

function blas(): Result {
  if (process.env.STEADY_RL_BLAS === "none") return { found: "turned off by STEADY_RL_BLAS" };
  const { blas, problems } = findBlas();
  if (!blas && findNative().target) return { found: "none, and the native engine needs none" };
  if (!blas) {
    return {
      found: `none. ${problems.join(" ")}`,
      advice:
        "For wide networks and images, install OpenBLAS (apt install libopenblas0, or conda " +
        "install openblas), or set STEADY_RL_BLAS to its path.",
    };
  }
  const found = `${blas.description} (${blas.path})`;
  if (findNative().target) return { found: `${found}, for the wasm engine alone` };
  if (blas.isThreadSafe) return { found };
  return {
    found,
    advice: "Install a threaded build of OpenBLAS: this one limits training to one thread.",
  };
}

async function webgpu(): Promise<Result> {
  if (!isInstalled("webgpu")) {
    return {
      found: "not installed",
      advice:
        'If this machine has a GPU, run "npm install webgpu". Large models will then train on it.',
    };
  }
  const gpu = await findGpu();
  (await startWebGpu(gpu)).dispose();
  return {
    found: gpu.isSoftware
      ? `${gpu.name}: a software GPU, which "auto" never picks`
      : `${gpu.name}: "auto" picks it for large models`,
  };
}

async function tensorFlow(): Promise<Result> {
  if (!isInstalled("tfjs-node-gpu")) return { found: "not installed" };
  const { usesGpu } = await useNativeBackend();
  return { found: `works, on the ${usesGpu ? "GPU" : "CPU"}` };
}
