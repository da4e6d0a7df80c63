import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { CACHE, pythonWithJax, pythonWithSb3 } from "./python.js";

const RESULTS_FILE = join(CACHE, "sb3-results.json");

/** Runs a job in a fresh process, whose last line of output is the result. */
function runJob(program, script, job) {
  const path = fileURLToPath(new URL(job.script ?? script, import.meta.url));
  const output = execFileSync(program, [path, JSON.stringify({ ...job, startedAt: Date.now() })], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  return JSON.parse(output.trim().split("\n").at(-1));
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs the contestants in turns, once per seed, and gives the median of each one's figures. */
export function inTurns(repeats, ...contestants) {
  const rounds = Array.from({ length: repeats }, (_, seed) => contestants.map((run) => run(seed)));
  return rounds[0].map((first, i) => {
    const medianOf = (key) => [key, median(rounds.map((round) => round[i][key]))];
    return first && Object.fromEntries(Object.keys(first).map(medianOf));
  });
}

export function runOurs(job) {
  return runJob(process.execPath, "ours.js", job);
}

/** The same job on the release that was built in `folder`. */
export function runReleased(folder, job) {
  return runJob(process.execPath, pathToFileURL(join(folder, "benchmarks/ours.js")), job);
}

/** One of RLtools' Pendulum programs, which times its own training, on its best number of threads. */
export function runRltools(path, timesteps) {
  const speeds = [...new Set([1, availableParallelism()])].map((threads) => {
    const env = { ...process.env, OPENBLAS_NUM_THREADS: String(threads) };
    const output = execFileSync(path, { encoding: "utf8", env });
    const seconds = /^Time: ([\d.]+)s/m.exec(output)?.[1];
    if (!seconds) throw new Error(`${path} printed no "Time: …s", as RLtools' programs do.`);
    return timesteps / seconds;
  });
  return { stepsPerSecond: Math.max(...speeds) };
}

/** The whole-loop JAX PPO. */
export function runJax(job) {
  return runJob(pythonWithJax(), "jax_ppo.py", job);
}

/** Stable-Baselines3. It records its results, so that a later run can reuse them. */
export class Peer {
  /** How many results came from an earlier run. */
  reused = 0;
  #reuse;
  #python;
  #earlier = existsSync(RESULTS_FILE) ? JSON.parse(readFileSync(RESULTS_FILE, "utf8")) : {};
  #current = {};

  constructor({ reuse }) {
    this.#reuse = reuse;
  }

  run(job) {
    const key = JSON.stringify(job);
    if (key in this.#current) return this.#current[key];
    if (this.#reuse && key in this.#earlier) {
      this.reused++;
      return this.#earlier[key];
    }
    this.#python ??= pythonWithSb3();
    this.#current[key] = runJob(this.#python, "sb3.py", job);
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(RESULTS_FILE, JSON.stringify({ ...this.#earlier, ...this.#current }));
    return this.#current[key];
  }

  /** The number of PyTorch threads on which short trials of this workload ran fastest. */
  bestThreads(workload) {
    const cores = availableParallelism();
    const candidates = [1, 2, 4, 8, 16].filter((threads) => threads < cores).concat(cores);
    return this.run({ task: "bestThreads", workload, seed: 0, candidates }).threads;
  }
}
