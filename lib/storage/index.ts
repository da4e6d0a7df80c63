export { checkpointPath } from "../../host/files/file-path.js";
export { readCheckpoint } from "./read-checkpoint.js";
export { markUnchanging } from "./unchanging.js";
export { serializeCheckpoint, writeCheckpoint } from "./write-checkpoint.js";
