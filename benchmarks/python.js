import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CACHE = fileURLToPath(new URL("../.cache", import.meta.url));

const succeeds = (command, ...args) => spawnSync(command, args).status === 0;
const hasSb3 = (python) => succeeds(python, "-c", "import stable_baselines3");
const install = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", 2, 2] });

/** A Python with Stable-Baselines3: the one in STEADY_RL_PYTHON, or else one made in .cache/. */
export function pythonWithSb3() {
  const chosen = process.env.STEADY_RL_PYTHON;
  if (chosen) {
    if (hasSb3(chosen)) return chosen;
    throw new Error(
      `STEADY_RL_PYTHON is ${chosen}, which cannot import stable_baselines3. ` +
        `Install it there, or unset the variable to have it installed in .cache/.`,
    );
  }

  const folder = join(CACHE, "sb3");
  const python = join(folder, "bin", "python");
  if (existsSync(python) && hasSb3(python)) return python;

  console.error(`Installing Stable-Baselines3 in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  if (succeeds("micromamba", "--version")) {
    const packages = ["python=3.12", "stable-baselines3", "pytorch=*=cpu*", "gymnasium"];
    install("micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", ...packages);
  } else {
    install("python3", "-m", "venv", folder);
    install(python, "-m", "pip", "install", "stable-baselines3");
  }
  return python;
}
