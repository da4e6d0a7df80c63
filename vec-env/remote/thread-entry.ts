// What a worker thread of a ThreadVecEnv runs.
import { parentPort, workerData } from "node:worker_threads";
import { heldOpenBy } from "../waiting.js";
import { MemoryChannel } from "../../host/channels/memory-channel.js";
import { EnvServer } from "./serve.js";
import { inheritTsx } from "../../host/workers/inherit-tsx.js";
import type { ThreadData } from "./thread-worker.js";

await inheritTsx();
const { port, mailboxes, running, maySpin } = workerData as ThreadData;
const server = new EnvServer({
  channel: new MemoryChannel(port, mailboxes, 1, maySpin),
  running,
  sharesMemory: true,
  leaveTrace: (trace) => parentPort!.postMessage({ trace }),
});
// The listener also keeps the thread alive, which a wait on shared memory does not.
parentPort!.once("message", () => process.exit(0));
heldOpenBy(parentPort!);
await server.serve();
