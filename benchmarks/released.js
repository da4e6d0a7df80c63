import { execFileSync, execSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { CACHE } from "./python.js";

/** The commit that the targets are multiples of. */
export const RELEASED = "f30be73";

/** Builds that commit in .cache/, on this checkout's packages, and gives its folder. */
export function buildReleased() {
  const folder = join(CACHE, `released-${RELEASED}`);
  if (existsSync(join(folder, "dist/steady-rl-runtime.js"))) return folder;
  console.error(`Building ${RELEASED} in ${folder}`);
  mkdirSync(folder, { recursive: true });
  const input = execFileSync("git", ["archive", RELEASED], {
    cwd: join(CACHE, ".."),
    maxBuffer: 2 ** 30,
  });
  execFileSync("tar", ["-x"], { cwd: folder, input });
  execSync("npm run build", { cwd: folder, stdio: ["ignore", 2, 2] });
  return folder;
}
