export * from "./build.js";
export * from "./constants.js";
export * from "./graph.js";
export * from "./layout.js";
export * from "./steps.js";
