// steady-rl/runtime: plays exported agents in a page, a worker or a server. It imports only core.
export type { ActionMask } from "../core/acting/action-masks.js";
export type { RecurrentState } from "../core/acting/given-state.js";
export type * from "../core/acting/agent.js";
export type { PredictOptions, Prediction } from "../core/acting/player.js";
export * from "../core/public.js";
export type { WebModelSource } from "./read-module.js";
export { loadAgent, loadModel, type WebModel } from "./web-model.js";
