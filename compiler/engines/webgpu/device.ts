import { EngineError, messageOf } from "../../../core/errors.js";
import { isNode } from "../../../host/platform.js";
import { loadDawn } from "./dawn.js";

/** WebGPU's flags, which Node does not have as globals. */
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [1, 4, 8, 64, 128];

export const USAGE = {
  storage: STORAGE | COPY_SRC | COPY_DST,
  uniform: UNIFORM | COPY_DST,
  upload: COPY_SRC | COPY_DST,
  download: MAP_READ | COPY_DST,
};

export const READ_MODE = MAP_READ;

/** A device starts with low limits, and must ask for what its adapter has. */
const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
] as const;

/** Drivers that run on the CPU. Not all of them say so. */
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|basic render|\bwarp\b/i;

export interface Gpu {
  readonly adapter: GPUAdapter;
  readonly name: string;
  readonly isSoftware: boolean;
}

/** The machine's fastest GPU. Throws an EngineError that says what is missing. */
export async function findGpu(): Promise<Gpu> {
  const gpu = isNode ? await loadDawn() : (navigator.gpu as GPU | undefined);
  if (gpu) return fastestGpuOf(gpu);
  throw new EngineError(
    `This page has no WebGPU, which needs HTTPS and a browser that has it. Use engine: "wasm".`,
  );
}

export async function fastestGpuOf(gpu: Pick<GPU, "requestAdapter">): Promise<Gpu> {
  const adapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new EngineError(
      `The webgpu engine found no GPU. Install its driver (on Linux, the Vulkan driver and ` +
        `libvulkan1), or use engine: "wasm".`,
    );
  }
  const { vendor, architecture, device, description, isFallbackAdapter } = adapter.info;
  const name = [vendor, device || architecture, description && `(${description})`].join(" ").trim();
  return { adapter, name, isSoftware: isFallbackAdapter || SOFTWARE.test(name) };
}

/** An adapter gives one device only. */
export async function openDevice({ adapter, name }: Gpu): Promise<GPUDevice> {
  const limits = RAISED_LIMITS.map((limit) => [limit, adapter.limits[limit]] as const);
  try {
    return await adapter.requestDevice({ requiredLimits: Object.fromEntries(limits) });
  } catch (cause) {
    throw new EngineError(`The GPU ${name} cannot be opened: ${messageOf(cause)}`, { cause });
  }
}
