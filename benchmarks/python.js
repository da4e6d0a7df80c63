import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const CACHE = fileURLToPath(new URL("../.cache", import.meta.url));
const PEER_ENV = join(CACHE, "sb3");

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

  const python = join(PEER_ENV, "bin", "python");
  if (existsSync(python) && hasSb3(python)) return python;

  console.error(`Installing Stable-Baselines3 in ${PEER_ENV}`);
  rmSync(PEER_ENV, { recursive: true, force: true });
  if (succeeds("micromamba", "--version")) {
    const packages = [
      "python=3.12",
      "stable-baselines3",
      "pytorch=*=cpu*",
      "gymnasium",
      "openblas",
    ];
    install("micromamba", "create", "-q", "-y", "-p", PEER_ENV, "-c", "conda-forge", ...packages);
  } else {
    install("python3", "-m", "venv", PEER_ENV);
    install(python, "-m", "pip", "install", "stable-baselines3");
  }
  return python;
}

/** Unless STEADY_RL_BLAS names one, points it at the OpenBLAS of SB3's conda env, if that has one. */
export function offerPeersBlas() {
  const python = process.env.STEADY_RL_PYTHON;
  const path = join(python ? resolve(python, "../..") : PEER_ENV, "lib", "libopenblas.so.0");
  if (existsSync(path)) process.env.STEADY_RL_BLAS ||= path;
}
