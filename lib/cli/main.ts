#!/usr/bin/env node
import { SteadyError } from "../../core/errors.js";
import { hidePasswords } from "../../core/inspect.js";
import { placeOf } from "./error-place.js";
import { createProgram } from "./program.js";

/** Our own errors and the system's, such as a full disk, say all there is to say. Others are bugs. */
function explainsItself(error: unknown): error is Error {
  return error instanceof SteadyError || (error instanceof Error && "syscall" in error);
}

// A pipe that was closed, as by `| head`, must not end a run before it is saved.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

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
