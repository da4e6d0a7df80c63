import { LogError, messageOf } from "../../core/errors.js";

/** The error for a log or a recording that could not be written. */
export function cannotWrite(path: string, cause: unknown): LogError {
  return new LogError(
    `Cannot write ${path}: ${messageOf(cause)}. ` +
      `Check that the folder can be written to and that the disk has room.`,
    { cause },
  );
}
