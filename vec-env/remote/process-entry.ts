// What a child process of a SubprocVecEnv runs. Its argument is its number of envs.
import { heldOpenBy } from "../waiting.js";
import { SocketChannel } from "../../host/channels/socket-channel.js";
import { EnvServer } from "./serve.js";
import { attachToParent } from "../../host/workers/attach-to-parent.js";
import { killGroup, leaveTrace } from "../../host/workers/child.js";

const running = new Uint8Array(new SharedArrayBuffer(Number(process.argv[2])));
const socket = attachToParent(running);
heldOpenBy(socket);
const server = new EnvServer({
  channel: new SocketChannel(socket),
  running,
  sharesMemory: false,
  leaveTrace,
});
socket.on("close", () => {
  void server.closeIfAbandoned().then((isAbandoned) => {
    // Nobody else is left to end the processes that the envs have started.
    if (isAbandoned) process.on("exit", () => killGroup(process.pid));
    process.exit(0);
  });
});

await server.serve();
