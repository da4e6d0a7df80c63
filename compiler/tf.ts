// An ES import makes Node scan all of TF.js for its export names, which more than doubles its load time.
// eslint-disable-next-line @typescript-eslint/no-require-imports, no-restricted-imports
import tf = require("@tensorflow/tfjs");

// The cpu backend would print a banner on its first use, which may be a user's `tf.sequential`. It
// has no switch for that alone.
const { cpu } = tf.engine().registryFactory;
const { factory } = cpu;
cpu.factory = () => Object.assign(factory(), { firstUse: false });

export { tf };
