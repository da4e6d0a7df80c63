export { machineMemory } from "../../host/platform.js";

export const GIB = 2 ** 30;

export function inGib(bytes: number): string {
  return `${(bytes / GIB).toFixed(1)} GiB`;
}
