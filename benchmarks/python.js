import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CACHE = fileURLToPath(new URL("../.cache", import.meta.url));
const PEER_ENV = join(CACHE, "sb3");

const succeeds = (command, ...args) => spawnSync(command, args).status === 0;
const install = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", 2, 2] });

/** A Python that can import `module`: the one that `variable` names, or else one made in `folder`. */
function pythonWith({ module, variable, folder, conda, pip }) {
  const works = (python) => succeeds(python, "-c", `import ${module}`);
  const chosen = process.env[variable];
  if (chosen) {
    if (works(chosen)) return chosen;
    throw new Error(
      `${variable} is ${chosen}, which cannot import ${module}. ` +
        `Install it there, or unset the variable to have it installed in .cache/.`,
    );
  }

  const python = join(folder, "bin", "python");
  if (existsSync(python) && works(python)) return python;

  console.error(`Installing ${pip} in ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  if (succeeds("micromamba", "--version")) {
    install(
      "micromamba",
      "create",
      "-q",
      "-y",
      "-p",
      folder,
      "-c",
      "conda-forge",
      "python=3.12",
      ...conda,
    );
  } else {
    install("python3", "-m", "venv", folder);
    install(python, "-m", "pip", "install", pip);
  }
  return python;
}

export const pythonWithSb3 = () =>
  pythonWith({
    module: "stable_baselines3",
    variable: "STEADY_RL_PYTHON",
    folder: PEER_ENV,
    conda: ["stable-baselines3", "pytorch=*=cpu*", "gymnasium"],
    pip: "stable-baselines3",
  });

export const pythonWithJax = () =>
  pythonWith({
    module: "jax",
    variable: "STEADY_RL_JAX_PYTHON",
    folder: join(CACHE, "jax"),
    conda: ["jax", "jaxlib=*=cpu*"],
    pip: "jax",
  });
