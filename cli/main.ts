#!/usr/bin/env node
import { SteadyError, hidePasswords } from "../core/index.js";
import { placeOf } from "./error-place.js";
import { createProgram } from "./program.js";

/** Node's status for a program that ends while it awaits. */
const UNSETTLED_AWAIT = 13;
/** Time for workers and connections to close by themselves. */
const TIDY_MS = 2000;

/** Our own errors and the system's, such as a full disk, say all there is to say. Others are bugs. */
function explainsItself(error: unknown): error is Error {
  return error instanceof SteadyError || (error instanceof Error && "syscall" in error);
}

// A pipe that was closed, as by `| head`, must not end a run before it is saved.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

/** Node ends without a word when all that is left is a promise. */
function explainSilence(): void {
  if (process.exitCode !== UNSETTLED_AWAIT) return;
  process.stderr.write(
    "error: An env or a module waits for a promise that nothing is left to settle. " +
      "Check that each promise in your code is resolved or rejected.\n",
  );
  process.exitCode = 1;
}

process.once("exit", explainSilence);
try {
  const program = await createProgram(process.argv.slice(2));
  await program.parseAsync();
} catch (error) {
  if (!explainsItself(error) || process.env.STEADY_RL_DEBUG) throw error;
  process.stderr.write(`error: ${hidePasswords(error.message)}\n`);
  const place = placeOf(error);
  if (place) process.stderr.write(`Thrown at ${place}. Set STEADY_RL_DEBUG=1 to see the stack.\n`);
  process.exitCode = 1;
}
// An env that was cut short may have left a timer or a socket open.
if (process.exitCode) setTimeout(() => process.exit(), TIDY_MS).unref();
