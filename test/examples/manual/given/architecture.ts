import { createEngine } from "#dist/lib/compiler/create-engine.js";

export const engine = createEngine("wasm");
