import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { arch, platform } from "node:os";
import { join, parse } from "node:path";
import { isLocked, lock, makeSubfolder } from "../../../callbacks/logging/run-folder.js";
import { OptionError } from "../../../core/errors.js";
import { readConfigFile } from "../../options/config-file.js";
import { writeJson } from "../output.js";
import { versionOf } from "../../version.js";
import { writeSettings } from "./saved-settings.js";

const RUNS = "runs";

export const CHECKPOINT_PREFIX = "model";

const FILES = {
  config: "config.json",
  versions: "versions.json",
  start: "start.json",
  model: "model.zip",
  bestModel: "best_model.zip",
  checkpoints: "checkpoints",
  logs: "logs",
  seeds: "seeds.json",
  search: "search.json",
} as const;

/** The folder of one run, of several seeds' runs or of a search. */
export class RunFolder {
  constructor(readonly path: string) {}

  /** A folder for a new run: `path` if nothing there would be lost, or by default a numbered one. */
  static create(path: string | undefined, algorithm: string, env: string): RunFolder {
    if (path === undefined) {
      const stem = `${algorithm}-${parse(env).name.replace(/[^\p{L}\p{N}.-]+/gu, "-")}`;
      return new RunFolder(join(RUNS, makeSubfolder([RUNS], stem)));
    }
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === false) {
      throw new OptionError(`--out needs a folder, but ${path} is a file.`);
    }
    mkdirSync(path, { recursive: true });
    const folder = new RunFolder(path);
    const taken = Object.values(FILES).find((name) => existsSync(join(path, name)));
    if (!taken) return folder;
    throw new OptionError(
      folder.holdsRun || folder.has("seeds") || folder.has("search")
        ? `${path} already holds a run. Add --resume to go on with it, or choose another --out.`
        : `${path} already holds ${taken}, which a run would overwrite. Choose another --out.`,
    );
  }

  /** The run or the group of seeds in `runs/` that was last started or resumed. */
  static latest(): RunFolder | undefined {
    const startOf = (run: RunFolder): number => statSync(run.file("config")).mtimeMs;
    return (existsSync(RUNS) ? readdirSync(RUNS) : [])
      .map((name) => new RunFolder(join(RUNS, name)))
      .filter((run) => run.holdsRun || (run.has("config") && run.has("seeds")))
      .sort((a, b) => startOf(b) - startOf(a))
      .at(0);
  }

  get holdsRun(): boolean {
    return this.has("config") && this.has("versions");
  }

  has(name: keyof typeof FILES): boolean {
    return existsSync(this.file(name));
  }

  file(name: keyof typeof FILES): string {
    return join(this.path, FILES[name]);
  }

  /** Keeps other runs out until the returned function is called. */
  lock(): () => void {
    if (!isLocked(this.path)) return lock(this.path);
    throw new OptionError(`Another process is training in ${this.path}. Stop that one first.`);
  }

  /** The timestep of the saved model that the run began from. The first call records it. */
  async firstTimestep(now: number): Promise<number> {
    if (!this.has("start")) await writeJson(this.file("start"), { timestep: now });
    return Number((await readConfigFile(this.file("start"))).timestep);
  }

  /** Records the settings and, for a new run, what it runs on. */
  async describe(settings: object): Promise<void> {
    await writeSettings(this.file("config"), settings);
    if (this.has("versions")) return;
    await writeJson(this.file("versions"), {
      "steady-rl": versionOf("steady-rl"),
      "@tensorflow/tfjs": versionOf("@tensorflow/tfjs"),
      node: process.versions.node,
      platform: `${platform()} ${arch()}`,
    });
  }
}
