import { LogError, messageOf } from "../../core/errors.js";
import { writeAtomically } from "./atomic-write.js";

/** The error for a log or a recording that could not be written. */
export function cannotWrite(path: string, cause: unknown): LogError {
  return new LogError(
    `Cannot write ${path}: ${messageOf(cause)}. ` +
      `Check that the folder can be written to and that the disk has room.`,
    { cause },
  );
}

/** `writeAtomically`, with that error. */
export function writeOutput(
  ...[path, contents]: Parameters<typeof writeAtomically>
): Promise<void> {
  return writeAtomically(path, contents).catch((error: unknown) => {
    throw cannotWrite(path, error);
  });
}
