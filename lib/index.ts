export * from "../vec-env/index.js";
export * from "../callbacks/index.js";
