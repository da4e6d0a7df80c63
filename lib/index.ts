export * from "../vec-env/index.js";
