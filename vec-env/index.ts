export * from "../core/index.js";
export type * from "./env.js";
export type * from "./vec-env.js";
