// A helper's loading gate is the second word of its mailbox.
import * as gates from "../../../../vec-env/remote/spawning/loading-gate.js";

/** In a helper: runs `load`, unless the helper is about to be stopped. */
export function loadUnlessShut(mailbox: Int32Array, load: () => void): void {
  gates.loadSafely(load, [mailbox.subarray(1)]);
}

/** Before stopping a helper: lets it finish any loading, and keeps it from more. */
export function shutGate(mailbox: Int32Array): void {
  gates.shutGate(mailbox.subarray(1));
}
