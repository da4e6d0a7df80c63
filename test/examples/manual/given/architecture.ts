import { createEngine } from "#build/lib/compiler/create-engine.js";

export const engine = createEngine("wasm");
