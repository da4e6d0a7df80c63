import type { Awaitable } from "../../../../core/and-then.js";
import { instantiate, type CompiledProgram, type Task } from "../instantiate.js";
import { Mailbox, swap, waitWhile, wake } from "./mailbox.js";

/** An idle helper ends, so that it never keeps a forgotten model's memory alive. */
const IDLE_MILLISECONDS = 2000;

/** The life of a helper thread. `receive` gives the programs that were sent since its last call. */
export async function serve(
  mailbox: Int32Array,
  receive: () => Awaitable<Iterable<CompiledProgram>>,
): Promise<void> {
  const tasks: Task[] = [];
  const receivePrograms = async (): Promise<void> => {
    for (const program of await receive()) tasks.push(...instantiate(program));
  };
  try {
    await receivePrograms();
    Atomics.store(mailbox, 0, Mailbox.IDLE);
    for (;;) {
      const start = performance.now();
      waitWhile(mailbox, Mailbox.IDLE, IDLE_MILLISECONDS);
      const offer = Atomics.load(mailbox, 0);
      if (offer > tasks.length) {
        await receivePrograms();
      } else if (offer > 0 && swap(mailbox, offer, Mailbox.BUSY)) {
        tasks[offer - 1]();
        Atomics.store(mailbox, 0, Mailbox.IDLE);
        wake(mailbox);
      } else if (performance.now() - start > IDLE_MILLISECONDS / 2) {
        if (swap(mailbox, Mailbox.IDLE, Mailbox.ABSENT)) return;
      }
    }
  } finally {
    if (swap(mailbox, Mailbox.BUSY, Mailbox.FAILED)) wake(mailbox);
  }
}
