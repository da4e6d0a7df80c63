// The parts of TF.js that the library itself calls. In a browser its `tf` is only these.
/* eslint-disable no-restricted-imports */
import "@tensorflow/tfjs-core/dist/register_all_gradients.js";
import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js";

export * from "@tensorflow/tfjs-core";
