// What a child process of a SubprocVecEnv runs. Its argument is its number of envs.
import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { CHANNEL_FD, LIFELINE_FD, killGroup } from "./child.js";
import { EnvServer } from "./serve.js";
import { SocketChannel } from "./socket-channel.js";

// On Windows, Ctrl-C reaches every process of the console. Stopping is the parent's decision.
process.on("SIGINT", () => {});

const running = new Uint8Array(new SharedArrayBuffer(Number(process.argv[2])));
const socket = new Socket({ fd: CHANNEL_FD });
const server = new EnvServer({
  channel: new SocketChannel(socket),
  running,
  sharesMemory: false,
  leaveTrace(trace) {
    try {
      writeSync(LIFELINE_FD, `${JSON.stringify(trace)}\n`);
    } catch {
      // The parent has gone.
    }
  },
});
socket.on("error", () => {});
socket.on("close", () => {
  void server.closeIfAbandoned().then((isAbandoned) => {
    // Nobody else is left to end the processes that the envs have started.
    if (isAbandoned) process.on("exit", () => killGroup(process.pid));
    process.exit(0);
  });
});

const watchdog = new URL("./watchdog-entry.js", import.meta.url);
new Worker(watchdog, { workerData: running, execArgv: [], env: {} }).unref();
await server.serve();
