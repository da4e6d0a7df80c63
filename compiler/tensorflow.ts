// The parts of TF.js that users get. The package that joins them all would add 200 MB to an install.
/* eslint-disable no-restricted-imports */
import "@tensorflow/tfjs-backend-cpu";
import { engine } from "./tensorflow-core.js";

export * from "./tensorflow-core.js";
export * from "@tensorflow/tfjs-layers";

// The cpu backend would print a banner on its first use, which may be a user's `tf.sequential`. It
// has no switch for that alone.
const { cpu } = engine().registryFactory;
const { factory } = cpu;
cpu.factory = () => Object.assign(factory(), { firstUse: false });
