import { createEngine } from "#build/compiler/create-engine.js";

export const engine = createEngine("wasm");
