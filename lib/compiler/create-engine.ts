import type { Engine, EngineName } from "./engine.js";
import { TfjsEngine } from "./engines/tfjs/tfjs-engine.js";
import { WasmEngine } from "./engines/wasm/wasm-engine.js";

const ENGINES: Record<EngineName, new () => Engine> = { wasm: WasmEngine, tfjs: TfjsEngine };

export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

export function createEngine(name: EngineName): Engine {
  return new ENGINES[name]();
}
