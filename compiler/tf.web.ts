// A constant, so that a bundler keeps the backend for any page that uses `tf`, and only for those.
// eslint-disable-next-line no-restricted-imports
import "@tensorflow/tfjs-backend-cpu";
import * as tensorflow from "./tensorflow.js";

export const tf = tensorflow;
