// The parts of TF.js that the library itself calls. In a browser its `tf` is only these.
/* eslint-disable no-restricted-imports */
import "@tensorflow/tfjs-core/dist/register_all_gradients.js";
import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops.js";
import "@tensorflow/tfjs-backend-cpu";
import { engine } from "@tensorflow/tfjs-core";

export * from "@tensorflow/tfjs-core";

// The cpu backend would print a banner on its first use, which may be a user's `tf.sequential`. It
// has no switch for that alone.
const { cpu } = engine().registryFactory;
const { factory } = cpu;
cpu.factory = () => Object.assign(factory(), { firstUse: false });
