import { existsSync, mkdirSync, readFileSync, readdirSync, renameSync, statSync } from "node:fs";
import { arch, platform } from "node:os";
import { join, parse } from "node:path";
import { OptionError, isRecord } from "../../core/index.js";
import { readConfigFile } from "../../host/files/config-file.js";
import { versionOf } from "../../host/version.js";
import { supersededPath } from "../../callbacks/logging/log-file.js";
import { isLocked, lock, makeSubfolder } from "../../callbacks/logging/run-folder.js";
import { writeJson } from "../output.js";
import { checkWritable } from "../writable.js";
import { writeSettings } from "./saved-settings.js";

const RUNS = "runs";

/** In the order that a new run moves them away. The last ones tell `kind`, also after a kill half way. */
const FILES = {
  model: "model.zip",
  bestModel: "best_model.zip",
  checkpoints: "checkpoints",
  logs: "logs",
  diagnosis: "diagnosis.json",
  race: "race.json",
  start: "start.json",
  study: "study.jsonl",
  versions: "versions.json",
  seeds: "seeds.json",
  search: "search.json",
  config: "config.json",
} as const;

const KINDS = {
  run: { what: "a run", noun: "run", command: "train" },
  seeds: { what: "a group of seeds", noun: "group of seeds", command: "train" },
  search: { what: "a study", noun: "study", command: "tune" },
} as const;

type Kind = keyof typeof KINDS;

/** The folder of one run, of several seeds' runs or of a search. */
export class RunFolder {
  constructor(readonly path: string) {}

  /** A folder for a new run: `path` if nothing there would be lost, or by default a numbered one. */
  static create(path: string | undefined, algorithm: string, env: string): RunFolder {
    checkWritable("--out", path ?? RUNS, "folder");
    if (path === undefined) {
      const stem = `${algorithm}-${parse(env).name.replace(/[^\p{L}\p{N}.-]+/gu, "-")}`;
      return new RunFolder(join(RUNS, makeSubfolder([RUNS], stem)));
    }
    mkdirSync(path, { recursive: true });
    const folder = new RunFolder(path);
    const { kind } = folder;
    const taken = folder.#ownFiles();
    if (taken.length === 0) return folder;
    if (!kind) {
      throw new OptionError(
        `${path} already holds ${taken[0]}, which a run would overwrite. Choose another --out.`,
      );
    }
    if (isLocked(path) || folder.holdsWork) {
      const { what, command } = KINDS[kind];
      throw new OptionError(
        `${path} already holds ${what}. Add --resume to steady-rl ${command} to go on with it, ` +
          `or choose another --out.`,
      );
    }
    for (const name of taken) renameSync(join(path, name), supersededPath(join(path, name)));
    return folder;
  }

  /**
   * The folder that `--resume` goes on in. Undefined if a kill left it blank, and the command
   * `hasSettings` to begin again with.
   */
  static toResume(
    path: string | undefined,
    wanted: "train" | "seeds" | "search",
    hasSettings: boolean,
  ): RunFolder | undefined {
    const folder = path === undefined ? undefined : new RunFolder(path);
    const [kind, nFiles] = folder ? [folder.kind, folder.#ownFiles().length] : [];
    const { what, noun } = KINDS[wanted === "train" ? "run" : wanted];
    if (!kind) {
      if (hasSettings && nFiles === 0 && existsSync(path!)) return undefined;
      throw new OptionError(
        `There is no ${noun} to resume${path === undefined ? "" : ` in ${path}`}. ` +
          `Give its folder with --out, or leave out --resume to start one.`,
      );
    }
    // A folder with nothing but a config.json may be of any kind.
    const fits = wanted === "train" ? kind !== "search" : kind === wanted;
    if (fits || (kind === "run" && nFiles === 1)) return folder;
    throw new OptionError(
      `${path} holds ${KINDS[kind].what}, not ${what}. To go on with it: ` +
        `steady-rl ${KINDS[kind].command} --out ${path} --resume`,
    );
  }

  /** The run or the group of seeds in `runs/` that was last started or resumed. */
  static latest(): RunFolder | undefined {
    const startOf = (run: RunFolder): number => statSync(run.file("config")).mtimeMs;
    return namesIn(RUNS)
      .map((name) => new RunFolder(join(RUNS, name)))
      .filter(({ kind }) => kind === "run" || kind === "seeds")
      .sort((a, b) => startOf(b) - startOf(a))
      .at(0);
  }

  /** What the folder holds. Its first file already tells, in case the process was killed after that. */
  get kind(): Kind | undefined {
    if (this.has("search") && (this.has("study") || this.#peek("search").writtenIn))
      return "search";
    if (!this.has("config")) return undefined;
    if (this.has("seeds")) return "seeds";
    if (this.has("versions")) return "run";
    const { writtenIn, pending } = this.#peek("config");
    if (!writtenIn) return undefined;
    return (["seeds", "search"] as const).find((one) => isRecord(pending) && pending[one]) ?? "run";
  }

  get holdsRun(): boolean {
    return this.kind === "run";
  }

  /** Whether it holds a model or a trial's result. */
  get holdsWork(): boolean {
    return (
      this.has("model") ||
      this.has("bestModel") ||
      this.hasCheckpoints ||
      this.seedRuns.some((run) => run.holdsWork) ||
      (this.has("study") && readFileSync(this.file("study"), "latin1").includes("finish"))
    );
  }

  get hasCheckpoints(): boolean {
    return namesIn(this.file("checkpoints")).some((name) => name.endsWith(".zip"));
  }

  get seedRuns(): RunFolder[] {
    return this.#seedNames().map((name) => new RunFolder(join(this.path, name)));
  }

  has(name: keyof typeof FILES): boolean {
    return existsSync(this.file(name));
  }

  file(name: keyof typeof FILES): string {
    return join(this.path, FILES[name]);
  }

  /** Keeps other runs out until the returned function is called. */
  lock(): () => void {
    checkWritable("--out, with a copy of the run in it", this.path, "folder");
    if (!isLocked(this.path)) return lock(this.path);
    throw new OptionError(`Another process is training in ${this.path}. Stop that one first.`);
  }

  /** The timestep of the saved model that the run began from. The first call records it. */
  async firstTimestep(now: number, typed: readonly unknown[] = []): Promise<number> {
    if (!this.has("start")) await writeJson(this.file("start"), { timestep: now, typed });
    return Number((await readConfigFile(this.file("start"))).timestep);
  }

  /** The layers of settings that the user gave when the run began from a saved model. */
  get firstTyped(): unknown[] {
    return [this.#peek("start").typed ?? []].flat();
  }

  /** Records a run's settings and, for a new one, what it runs on. */
  async describe(settings: object): Promise<void> {
    await writeSettings(this.file("config"), settings);
    if (this.has("versions")) return;
    await writeJson(this.file("versions"), {
      "steady-rl": versionOf("steady-rl"),
      "@tensorflow/tfjs": versionOf("@tensorflow/tfjs-core"),
      node: process.versions.node,
      platform: `${platform()} ${arch()}`,
    });
  }

  /** Records the settings of several runs. They carry `plan` until it has its own file. */
  async describeMany(kind: "seeds" | "search", settings: object, plan: object): Promise<void> {
    if (!this.has(kind)) {
      await writeSettings(this.file("config"), { ...settings, pending: { [kind]: plan } });
    }
    await (kind === "search" ? writeSettings : writeJson)(this.file(kind), plan);
    await writeSettings(this.file("config"), settings);
  }

  /** The plan in config.json, if `describeMany` was killed before it wrote the plan's own file. */
  pendingPlan(kind: "seeds" | "search"): Readonly<Record<string, unknown>> {
    const { pending } = this.#peek("config");
    return isRecord(pending) && isRecord(pending[kind]) ? pending[kind] : {};
  }

  #seedNames(): string[] {
    return namesIn(this.path).filter((name) => /^seed_\d+$/.test(name));
  }

  /** What a new run here would overwrite, or take for its own. */
  #ownFiles(): string[] {
    const files = Object.values(FILES).filter((name) => existsSync(join(this.path, name)));
    return [...(this.has("seeds") ? this.#seedNames() : []), ...files];
  }

  /** Reads a file without complaint, since one of that name may be the user's own. */
  #peek(name: "config" | "search" | "start"): Record<string, unknown> {
    try {
      return { ...(JSON.parse(readFileSync(this.file(name), "utf8")) as object) };
    } catch {
      return {};
    }
  }
}

function namesIn(folder: string): string[] {
  return existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder) : [];
}
