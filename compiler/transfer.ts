import type { Slot } from "./engine.js";

export function uploadAll(slots: readonly Slot[]): void {
  for (let i = 0; i < slots.length; i++) slots[i].upload();
}

/** Like `Slot.download`: gives a promise only on an engine that queues its runs. */
export function downloadAll(slots: readonly Slot[]): Promise<unknown> | undefined {
  let pending: Promise<void>[] | undefined;
  for (let i = 0; i < slots.length; i++) {
    const download = slots[i].download();
    if (download) (pending ??= []).push(download);
  }
  return pending && Promise.all(pending);
}
