import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { without } from "../../core/options/schema.js";
import { isRecord } from "../../core/serializable.js";
import { asVecNormalize } from "../../core/transforms/normalizer.js";
import { readConfigFile } from "../../host/files/config-file.js";
import { warn, writeJson } from "../output.js";
import { checksumOf, mapPaths, OUTPUTS, pathIn, type Layer } from "./named-files.js";

/** In files without one, `normalize` stood for a VecNormalize. */
const FORMAT = 2;

/** So that a run starts soon, however many files its settings list. */
const MAX_CHECKSUMS = 2000;

/** A file that a setting leads to, and that may not hold what it held when the setting was saved. */
export interface ChangedFile {
  readonly setting: string;
  readonly path: string;
  /** `edited` is at its old path. `other` is not, and differs. Of `unknown`, nothing was recorded. */
  readonly kind: "edited" | "other" | "unknown";
  readonly message: string;
}

export interface SavedSettings {
  readonly settings: Layer;
  /** The settings whose paths have followed their files. */
  readonly moved: readonly string[];
  readonly changedFiles: readonly ChangedFile[];
  /** Whether `writeSettings` wrote the file, rather than a person. */
  readonly isGenerated: boolean;
}

/** Writes settings, with what tells later if their files have moved, and if they are the same. */
export function writeSettings(file: string, settings: object): Promise<void> {
  const checksums = new Map<string, string>();
  mapPaths(settings as Layer, (text, setting) => {
    const isWanted = !OUTPUTS.includes(setting) && checksums.size < MAX_CHECKSUMS;
    const checksum = isWanted && checksumOf(pathIn(text) ?? text);
    if (checksum) checksums.set(text, checksum);
    return text;
  });
  return writeJson(file, {
    ...settings,
    format: FORMAT,
    writtenIn: resolve(dirname(file)),
    ranIn: process.cwd(),
    ...(checksums.size > 0 && { checksums: Object.fromEntries(checksums) }),
  });
}

/** Warns of each setting that `isUsed` and may lead to another project's file. */
export function warnOfMoves(
  { changedFiles }: SavedSettings,
  isUsed: (name: string) => boolean,
): void {
  for (const { setting, kind, message } of changedFiles) {
    if (kind !== "edited" && isUsed(setting)) warn(message);
  }
}

/** Reads a config file. If it has moved since `writeSettings`, so do the paths whose files came along. */
export async function readSettings(file: string): Promise<SavedSettings> {
  const { format, writtenIn, ranIn, checksums, ...rest } = await readConfigFile(file);
  const isWrapper = writtenIn !== undefined && format === undefined && !!rest.normalize;
  const saved: Layer = {
    ...without(rest, "pending"),
    ...(isWrapper && { normalize: asVecNormalize(rest.normalize) }),
  };
  const [moved, changedFiles]: [string[], ChangedFile[]] = [[], []];
  if (typeof writtenIn !== "string")
    return { settings: saved, moved, changedFiles, isGenerated: false };
  const recorded = new Map(Object.entries(isRecord(checksums) ? checksums : {}));

  const settings = mapPaths(saved, (text, setting) => {
    const [absolute, isOutput] = [pathIn(text), OUTPUTS.includes(setting)];
    const wasPath = typeof ranIn === "string" && (isOutput || recorded.has(text));
    const old = absolute ?? (wasPath ? resolve(ranIn, text) : undefined);
    if (old === undefined) return text;
    const asTyped = absolute ?? resolve(text);
    // A word such as "train" may match a folder by chance, so it is checked but never replaced.
    const isWord = !isOutput && !/[/\\.]/.test(text);
    const along = resolve(dirname(file), relative(writtenIn, old));
    const path = (isWord ? [asTyped] : [along, old, asTyped]).find((one) => existsSync(one));
    if (path === undefined) return text;
    const change = isOutput ? undefined : compare(path, old, recorded.get(text));
    if (change) changedFiles.push({ setting, path, ...change });
    if (path === resolve(asTyped)) return text;
    moved.push(setting);
    return absolute && absolute !== text ? pathToFileURL(path).href : path;
  });
  return { settings, moved, changedFiles, isGenerated: true };
}

function compare(
  path: string,
  old: string,
  recorded: unknown,
): Pick<ChangedFile, "kind" | "message"> | undefined {
  if (existsSync(old) && realpathSync(old) === realpathSync(path)) {
    if (!recorded || !statSync(path).isFile() || recorded === checksumOf(path)) return undefined;
    return { kind: "edited", message: `${path} has changed since the run last started.` };
  }
  const before = recorded ?? checksumOf(old);
  if (before === checksumOf(path)) return undefined;
  return before === undefined
    ? { kind: "unknown", message: `${path} takes the place of ${old}, which is gone.` }
    : { kind: "other", message: `${path} differs from the ${old} that the run had.` };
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
