import { totalmem } from "node:os";

export const GIB = 2 ** 30;

/** The bytes that this process may use: the machine's, or fewer in a container. */
export function machineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}

export function inGib(bytes: number): string {
  return `${(bytes / GIB).toFixed(1)} GiB`;
}
