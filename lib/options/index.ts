export { fits } from "./json-schema.js";
export { resolveOptions } from "./resolve.js";
export * from "./saved-options.js";
export * from "./schema.js";
