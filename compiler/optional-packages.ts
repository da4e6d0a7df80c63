import { EngineError } from "../core/errors.js";
import { requirePackage } from "../host/node.js";
import { isNode } from "../host/platform.js";

/** The optional peers, by the engine that needs each. */
const PACKAGES = { webgpu: "webgpu", "tfjs-node-gpu": "@tensorflow/tfjs-node-gpu" };

/** Whether an engine has the package that it needs, if any. It loads nothing. */
export function isInstalled(engine: string): boolean {
  if (!Object.hasOwn(PACKAGES, engine)) return true;
  if (!isNode) return engine === "webgpu" && "gpu" in navigator;
  try {
    requirePackage.resolve(PACKAGES[engine as keyof typeof PACKAGES]);
    return true;
  } catch {
    return false;
  }
}

export function requireInstalled(engine: keyof typeof PACKAGES): void {
  if (isInstalled(engine)) return;
  throw new EngineError(
    `The ${engine} engine needs a package that is not installed. ` +
      `Run "npm install ${PACKAGES[engine]}", or use engine: "wasm".`,
  );
}
