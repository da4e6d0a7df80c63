export { GIVEN, givenOptions } from "./given.js";
export { checkNeeds, needs, type Need } from "./needs.js";
export { fits } from "./json-schema.js";
export { resolveOptions } from "./resolve.js";
export * from "./saved-options.js";
export * from "./schema.js";
