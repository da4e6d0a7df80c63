// What the other layers compute with.
export * from "./engine.js";
export * from "./slot-trees.js";
export * from "./tf.js";
