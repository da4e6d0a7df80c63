// The entry of a helper thread. It loads no TF.js, so it starts quickly.
import { receiveMessageOnPort, workerData } from "../../../../host/node.js";
import type { CompiledProgram } from "../instantiate.js";
import { serve } from "./serve.js";

const { mailbox, port } = workerData as {
  mailbox: Int32Array;
  port: Parameters<typeof receiveMessageOnPort>[0];
};

await serve(mailbox, function* () {
  for (let received; (received = receiveMessageOnPort(port));)
    yield received.message as CompiledProgram;
});
