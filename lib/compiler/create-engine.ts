import type { Engine, EngineName } from "./engine.js";
import { TfjsEngine } from "./engines/tfjs/tfjs-engine.js";

const ENGINES: Partial<Record<EngineName, new () => Engine>> = { tfjs: TfjsEngine };

export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

export function createEngine(name: EngineName): Engine {
  return new (ENGINES[name] ?? TfjsEngine)();
}
