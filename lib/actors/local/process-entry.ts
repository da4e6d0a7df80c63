// What the process of an IMPALA actor runs.
import { SocketChannel } from "../../../host/channels/socket-channel.js";
import { attachToParent } from "../../../host/workers/attach-to-parent.js";
import { killGroup } from "../../../host/workers/child.js";
import { heldOpenBy } from "../../../vec-env/waiting.js";
import { runActor } from "../actor/run-actor.js";
import { ActorServer } from "./actor-server.js";
import type { FromWorker, ToWorker } from "./protocol.js";

const socket = attachToParent();
heldOpenBy(socket);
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

for (;;) server.receive((await channel.receive())!);
