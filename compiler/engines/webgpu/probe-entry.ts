// The child process of probe.ts. With no GPU at all, the error ends it with a non-zero status too.
import { process } from "../../../host/node.js";
import { findGpu } from "./device.js";

process.exit((await findGpu()).isSoftware ? 1 : 0);
