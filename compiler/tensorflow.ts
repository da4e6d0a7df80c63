// The parts of TF.js that users get. The package that joins them all would add 200 MB to an install.
export * from "./tensorflow-core.js";
// eslint-disable-next-line no-restricted-imports
export * from "@tensorflow/tfjs-layers";
