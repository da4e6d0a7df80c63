import { sleep } from "../node.js";

/** What Windows says of a file that a spreadsheet, a virus scanner or a backup has open. */
const BUSY_CODES = ["EBUSY", "EPERM"];
/** About a second in all, for a wait that holds up the thread. */
const SHORT_WAITS_MS = [10, 20, 40, 80, 160, 320, 640];
const WAITS_MS = [...SHORT_WAITS_MS, 1000, 1000, 1000, 1000];

/** Tries `action` again for about five seconds while its file is busy. */
export async function whenFree<Result>(
  action: () => Result | Promise<Result>,
  moreCodes: readonly string[] = [],
): Promise<Result> {
  for (const wait of WAITS_MS) {
    try {
      return await action();
    } catch (error) {
      if (!isBusy(error) && !hasCode(error, moreCodes)) throw error;
    }
    await sleep(wait);
  }
  return action();
}

/** Like `whenFree`, for about a second. */
export function whenFreeSync<Result>(action: () => Result): Result {
  for (const wait of SHORT_WAITS_MS) {
    try {
      return action();
    } catch (error) {
      if (!isBusy(error)) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait);
  }
  return action();
}

export function isBusy(error: unknown): boolean {
  return hasCode(error, BUSY_CODES);
}

export function hasCode(error: unknown, codes: readonly string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}
