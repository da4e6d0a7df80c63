import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isRecord } from "../../../core/serializable.js";
import { readConfigFile } from "../../options/config-file.js";
import { writeJson } from "../output.js";

type Layer = Readonly<Record<string, unknown>>;

/** The settings that may name a file. */
const FILE_SETTINGS = ["env", "policy", "from", "prices", "objective"];

/** Writes settings whose paths are absolute, with the folder that tells later if they have moved. */
export function writeSettings(file: string, settings: object): Promise<void> {
  return writeJson(file, { ...settings, writtenIn: resolve(dirname(file)) });
}

/** Reads a config file. If it has moved since `writeSettings`, so do the paths whose files came along. */
export async function readSettings(file: string): Promise<Layer> {
  const { writtenIn, ...settings } = await readConfigFile(file);
  if (typeof writtenIn !== "string") return settings;
  const follow = (text: string): string => {
    const path = pathIn(text);
    const moved = path && resolve(dirname(file), relative(writtenIn, path));
    if (!moved || !existsSync(moved)) return text;
    return path === text ? moved : pathToFileURL(moved).href;
  };
  const visit = (layer: Layer, names: readonly string[]): Layer =>
    Object.fromEntries(
      Object.entries(layer).map(([name, value]) => {
        if (typeof value === "string" && names.includes(name)) return [name, follow(value)];
        const holdsModule = ["policyKwargs", "extractor", "augment"].includes(name);
        return [name, holdsModule && isRecord(value) ? visit(value, ["module"]) : value];
      }),
    );
  return visit(settings, FILE_SETTINGS);
}

/** The absolute path that a setting holds, if it holds one. */
export function pathIn(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  if (value.startsWith("file:")) return fileURLToPath(value);
  return isAbsolute(value) ? value : undefined;
}

/** Whether `given` names what a run has `saved`: the same id or file, a copy of it, or its new place. */
export function namesSame(saved: unknown, given: unknown): boolean {
  const before = pathIn(saved);
  if (before === undefined || typeof given !== "string") return saved === given;
  const now = pathIn(given) ?? resolve(given);
  if (now === before) return true;
  if (!statSync(now, { throwIfNoEntry: false })?.isFile()) return false;
  if (!existsSync(before)) return basename(before) === basename(now);
  return readFileSync(before).equals(readFileSync(now));
}
