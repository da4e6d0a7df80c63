// The entry of a helper thread. It loads no TF.js, so it starts quickly.
import { parentPort, receiveMessageOnPort, workerData } from "../../../../host/node.js";
import type { CompiledProgram } from "../instantiate.js";
import { serve } from "./serve.js";

await serve(workerData as Int32Array, function* () {
  for (let received; (received = receiveMessageOnPort(parentPort!));)
    yield received.message as CompiledProgram;
});
