import { EngineError, messageOf } from "../../../core/errors.js";
import { requireInstalled } from "../../optional-packages.js";

/** Kept for good: Dawn frees its devices when this is collected. It does not keep Node running. */
let dawn: GPU | undefined;

/** WebGPU for Node. */
export async function loadDawn(): Promise<GPU> {
  requireInstalled("webgpu");
  const name: string = "webgpu";
  try {
    const webgpu = (await import(name)) as { create(flags: string[]): GPU };
    return (dawn ??= webgpu.create([]));
  } catch (cause) {
    throw new EngineError(`The webgpu package cannot be loaded here: ${messageOf(cause)}`, {
      cause,
    });
  }
}
