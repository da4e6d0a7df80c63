// The entry of a helper thread. It loads no TF.js, so it starts quickly.
import { parentPort, receiveMessageOnPort, workerData } from "../../../../host/node.js";
import { instantiate } from "../instantiate.js";
import type { CompiledProgram, Task } from "../instantiate.js";
import { Mailbox, swap, waitWhile, wake } from "./mailbox.js";

/** An idle helper ends, so that it never keeps a forgotten model's memory alive. */
const IDLE_MILLISECONDS = 2000;

const mailbox = workerData as Int32Array;
const tasks: Task[] = [];

function receivePrograms(): void {
  for (let received; (received = receiveMessageOnPort(parentPort!));) {
    tasks.push(...instantiate(received.message as CompiledProgram));
  }
}

function serve(): void {
  receivePrograms();
  Atomics.store(mailbox, 0, Mailbox.IDLE);
  for (;;) {
    const start = performance.now();
    waitWhile(mailbox, Mailbox.IDLE, IDLE_MILLISECONDS);
    const offer = Atomics.load(mailbox, 0);
    if (offer > tasks.length) {
      receivePrograms();
    } else if (offer > 0 && swap(mailbox, offer, Mailbox.BUSY)) {
      tasks[offer - 1]();
      Atomics.store(mailbox, 0, Mailbox.IDLE);
      wake(mailbox);
    } else if (performance.now() - start > IDLE_MILLISECONDS / 2) {
      if (swap(mailbox, Mailbox.IDLE, Mailbox.ABSENT)) return;
    }
  }
}

try {
  serve();
} finally {
  if (swap(mailbox, Mailbox.BUSY, Mailbox.FAILED)) wake(mailbox);
}
