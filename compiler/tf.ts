// tensorflow.ts, as scripts/tensorflow.js makes it CommonJS. An ES import would make Node scan all of
// TF.js for its export names, which more than doubles its load time.
// eslint-disable-next-line @typescript-eslint/no-require-imports
import tf = require("#tensorflow");

export { tf };
