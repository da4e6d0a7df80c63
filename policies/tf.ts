// An ES import makes Node scan all of TF.js for its export names, which more than doubles its load time.
// eslint-disable-next-line @typescript-eslint/no-require-imports, no-restricted-imports
import tf = require("@tensorflow/tfjs");

export { tf };
