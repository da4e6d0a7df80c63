import { isRunning } from "../../host/files/atomic-write.js";
import { hasCode, whenFreeSync } from "../../host/files/busy-file.js";
import {
  existsSync,
  join,
  process,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  threadId,
  uptime,
  writeFileSync,
} from "../../host/node.js";

const LOCK_NAME = ".writing";
/** A lock file is empty for a moment after it is made. */
const FILLED_WITHIN_MS = 2000;

const heldHere = new Map<string, { owner: unknown; count: number }>();

/** Whether a run is writing into this folder now, in this process or another on this machine. */
export function isLocked(folder: string, name = LOCK_NAME): boolean {
  const path = join(folder, name);
  let text: string;
  let ageMs: number;
  try {
    ageMs = Date.now() - statSync(path).mtimeMs;
    text = whenFreeSync(() => readFileSync(path, "utf8"));
  } catch (error) {
    if (hasCode(error, ["ENOENT", "ENOTDIR"])) return false;
    throw error;
  }
  if (text === "") return ageMs < FILLED_WITHIN_MS;
  const [pid, thread = 0, start] = text.split(" ").map(Number);
  if (pid === process.pid && thread === threadId) {
    return heldHere.has(join(realpathSync(folder), name));
  }
  // After a restart, or in a new container, another process may have the id of one that was killed.
  const [startNow, seconds] = [startOf(pid), pid === process.pid ? process.uptime() : uptime()];
  const isSameProcess = start && startNow ? start === startNow : ageMs < seconds * 1000;
  return pid > 0 && isSameProcess && isRunning(pid);
}

/** Whether the last run that wrote into this folder was killed. */
export function wasAbandoned(folder: string): boolean {
  return existsSync(join(folder, LOCK_NAME)) && !isLocked(folder);
}

/** For a folder that is not locked. Returns the function that unlocks. */
export function lock(folder: string): () => void {
  return hold(join(realpathSync(folder), LOCK_NAME), undefined, "w");
}

/** Takes the lock `name`, unless another than `owner` has it. Returns the function that unlocks. */
export function tryLock(folder: string, name: string, owner: object): (() => void) | undefined {
  const path = join(realpathSync(folder), name);
  if (heldHere.get(path)?.owner === owner && existsSync(path)) return hold(path, owner, "r+");
  if (existsSync(path)) {
    if (isLocked(folder, name)) return undefined;
    whenFreeSync(() => rmSync(path, { force: true }));
  }
  try {
    return hold(path, owner, "wx");
  } catch (error) {
    if (hasCode(error, ["EEXIST"])) return undefined;
    throw error;
  }
}

function hold(path: string, owner: unknown, flag: string): () => void {
  const text = `${process.pid} ${threadId} ${startOf(process.pid)}`;
  whenFreeSync(() => writeFileSync(path, text, { flag }));
  const held = (flag === "r+" && heldHere.get(path)) || { owner, count: 0 };
  heldHere.set(path, held);
  held.count++;
  return () => {
    if (--held.count > 0 || heldHere.get(path) !== held) return;
    heldHere.delete(path);
    try {
      whenFreeSync(() => rmSync(path, { force: true }));
    } catch {
      // It is ignored once this process has ended.
    }
  };
}

/**
 * When a process started, in ticks since the boot. 0 where there is no /proc to say, and -1 for one
 * that has ended but is still listed, as a killed orphan may be for ever in a container.
 */
function startOf(pid: number): number {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? -1 : Number(fields[19]);
  } catch {
    return 0;
  }
}
