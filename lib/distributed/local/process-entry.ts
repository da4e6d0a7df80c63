// What the process of an IMPALA actor runs.
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { CHANNEL_FD, killGroup } from "../../../vec-env/remote/child.js";
import { SocketChannel } from "../../../vec-env/remote/socket-channel.js";
import { runActor } from "../actor/run-actor.js";
import { ActorServer } from "./actor-server.js";
import type { FromWorker, ToWorker } from "./protocol.js";

// On Windows, Ctrl-C reaches every process of the console. Stopping is the learner's decision.
process.on("SIGINT", () => {});

const socket = new Socket({ fd: CHANNEL_FD }).on("error", () => {});
const channel = new SocketChannel<FromWorker, ToWorker>(socket);
const server = new ActorServer(
  (message) => channel.send(message, false),
  ({ spec, code }, link, onOpen) => runActor(spec, code, link, onOpen),
);
socket.on("close", () => {
  // The learner has gone, so nobody else is left to end the processes that the envs have started.
  process.on("exit", () => killGroup(process.pid));
  void server.stop();
});

const watchdog = new URL("../../../vec-env/remote/watchdog-entry.js", import.meta.url);
new Worker(watchdog, { workerData: new Uint8Array(), execArgv: [], env: {} }).unref();
for (;;) server.receive((await channel.receive())!);
