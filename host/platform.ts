// What every platform can do, in Node's way. platform.web.ts takes this file's place in the web build.
import { totalmem } from "node:os";

export { availableParallelism } from "node:os";
export { setImmediate as nextTurn } from "node:timers/promises";
export { isDeepStrictEqual } from "node:util";
export { crc32 } from "node:zlib";

export const isNode: boolean = true;
/** Whether threads can share memory, and whether this one may sleep on it. */
export const [sharesMemory, maySleep]: boolean[] = [true, true];

export const environment: Readonly<Record<string, string | undefined>> = process.env;

export function emitWarning(message: string, type: string): void {
  process.emitWarning(message, type);
}

/** Prints whole lines. */
export function print(text: string): void {
  surviveClosedPipe(process.stdout);
  // On a terminal, a progress bar may be on the line.
  process.stdout.write(process.stdout.isTTY ? `\r\x1b[K${text}` : text);
}

/** Unheard, the error of a pipe whose reader has gone, as after `| head`, would end the process. */
export function surviveClosedPipe(stream: NodeJS.WriteStream): void {
  if (!stream.listeners("error").includes(ignore)) stream.on("error", ignore);
}

function ignore(): void {}

/** The bytes that this process may use: the machine's, or fewer in a container. */
export function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

/** Keeps a timer from holding the program open. */
export function inBackground(timer: NodeJS.Timeout): NodeJS.Timeout {
  return timer.unref();
}

/** Calls `listener` each time that the program is about to end for want of work. */
export function onIdle(listener: () => void): void {
  process.on("beforeExit", listener);
}
