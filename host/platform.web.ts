// platform.ts for a page or a Web Worker.
import checksum from "crc-32";
import { circularDeepEqual } from "fast-equals";
import type * as Platform from "./platform.js";

export const isNode = false;
export const sharesMemory = globalThis.crossOriginIsolated === true;
export const maySleep = typeof document === "undefined";

export const environment: typeof Platform.environment = {};

export const isDeepStrictEqual: typeof Platform.isDeepStrictEqual = circularDeepEqual;

export const crc32: typeof Platform.crc32 = (data, sum = 0) =>
  checksum.buf(
    typeof data === "string"
      ? new TextEncoder().encode(data)
      : new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
    sum,
  ) >>> 0;

/** By a message, since timers wait 4 ms, and a second or more in a tab that is hidden. */
export function nextTurn(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(null);
  });
}

/* eslint-disable no-console */
export const emitWarning: typeof Platform.emitWarning = (message, type) =>
  console.warn(`${type}: ${message}`);

export const print: typeof Platform.print = (text) => console.log(text.trimEnd());

export const availableParallelism = (): number => navigator.hardwareConcurrency;

/** Browsers do not tell. */
export const machineMemory = (): number => Infinity;

// A page has no pipes, and does not end for want of work.
export const surviveClosedPipe: typeof Platform.surviveClosedPipe = () => {};
export const inBackground: typeof Platform.inBackground = (timer) => timer;
export const onIdle: typeof Platform.onIdle = () => {};
