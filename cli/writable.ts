import { existsSync, mkdtempSync, rmdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { OptionError } from "../core/errors.js";

/** Refuses an output that cannot be written, before any work is done for it. It makes nothing. */
export function checkWritable(flag: string, path: string, kind: "file" | "folder" | "any"): void {
  const refuse = (reason: string): never => {
    throw new OptionError(`Cannot write to ${path}: ${reason}. Choose another ${flag}.`);
  };
  let nearest = resolve(path);
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  const isThere = nearest === resolve(path);
  const found = statSync(nearest, { throwIfNoEntry: false });
  if (!found) return refuse(`there is no ${nearest}`);
  if (found.isDirectory()) {
    if (isThere && kind === "file") refuse("it is a folder, but a file's name is needed");
  } else {
    if (!isThere) refuse(`${nearest} is a file, so it can hold no other`);
    if (kind === "folder") refuse("it is a file, but a folder is needed");
    if (!found.isFile()) return;
    nearest = dirname(nearest);
  }
  try {
    // Permissions do not tell: the disk may be read-only or full, and Windows has its own rules.
    rmdirSync(mkdtempSync(join(nearest, ".steady-rl-")));
  } catch (error) {
    const { errno = 0, code } = error as NodeJS.ErrnoException;
    const [, why = code] = getSystemErrorMap().get(errno) ?? [];
    const isFull = code === "ENOSPC" || code === "EDQUOT";
    const isLocked = ["EACCES", "EPERM", "EROFS", "ENOENT"].includes(code ?? "");
    const fault = isFull ? "has no room" : isLocked ? "is read-only" : "takes no files";
    refuse(`the folder ${nearest} ${fault}${code === "ENOENT" ? "" : ` (${why})`}`);
  }
}
