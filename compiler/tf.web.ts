export * as tf from "./tensorflow.js";
