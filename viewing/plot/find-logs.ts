import { CSV_NAME, JSON_NAME } from "../../callbacks/logging/log-value.js";
import { messageOf } from "../../core/errors.js";
import { join, readdir, realpath, stat } from "../../host/node.js";

/** They hold no runs, and can be huge. */
const SKIPPED = ["node_modules", ".git"];

/**
 * Every `progress.csv` below a folder, through links too. `note` is told of what is left out, and
 * `onFolder` of the names in each folder.
 */
export async function findLogs(
  root: string,
  note: (line: string) => void,
  onFolder?: (folder: string, names: string[]) => void,
): Promise<string[]> {
  const seen = new Set<string>();

  /** Also says whether anything was found or noted. */
  async function visit(folder: string, found: string[], isShown = true): Promise<boolean> {
    const leaveOut = (reason: string): true => {
      if (isShown) note(`${folder} is left out: ${reason}.`);
      return true;
    };
    const real = await realpath(folder);
    if (seen.has(real)) return true;
    seen.add(real);
    const entries = await readdir(folder, { withFileTypes: true }).catch(messageOf);
    if (typeof entries === "string") return leaveOut(entries);
    entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const names = entries.map(({ name }) => name);
    if (isShown) onFolder?.(folder, names);

    let hasRuns = names.includes(CSV_NAME);
    if (hasRuns) found.push(join(folder, CSV_NAME));
    for (const entry of entries) {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(path).catch(() => entry) : entry;
      if (!target.isDirectory() || SKIPPED.includes(entry.name)) continue;
      if (entry.name !== "superseded") {
        hasRuns = (await visit(path, found, isShown)) || hasRuns;
        continue;
      }
      const replaced: string[] = [];
      await visit(path, replaced, false);
      if (replaced.length > 0) note(`${path} is left out: it holds runs that were started again.`);
    }
    if (names.includes(CSV_NAME)) return true;
    const hasOtherLogs = names.some((name) => name === JSON_NAME || name.includes("tfevents"));
    const isRunFolder = names.includes("config.json") && names.includes("model.zip");
    return hasOtherLogs || (isRunFolder && !hasRuns) ? leaveOut(`it has no ${CSV_NAME}`) : hasRuns;
  }

  const found: string[] = [];
  await visit(root, found);
  return found;
}
