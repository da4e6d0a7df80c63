import { startEntry } from "../../../vec-env/remote/process-worker.js";
import type { Channel } from "../../../vec-env/remote/protocol.js";
import { startThreadOn } from "../../../host/workers/start-thread.js";
import type { FromWorker, StartWorker, ToWorker } from "./protocol.js";

export const startActorProcess: StartWorker = (onMessage) => {
  const worker = startEntry(0, "#dist/lib/actors/local/process-entry.js");
  const channel = worker.channel as unknown as Channel<ToWorker, FromWorker>;
  void (async () => {
    for (;;) onMessage((await channel.receive(false))!);
  })();
  return {
    ...worker,
    send: (message) => channel.send(message, false),
    ended: worker.ended.then(({ how }) => how),
  };
};

export const startActorThread: StartWorker = (onMessage) => {
  const { worker, ended, ...thread } = startThreadOn("#dist/lib/actors/local/thread-entry.js");
  let failure: string | undefined;
  worker.on("message", onMessage);
  worker.on("error", (error) => (failure = `failed (${error.message})`));
  return {
    ...thread,
    send: (message) => worker.postMessage(message),
    ended: ended.then((how) => failure ?? how),
  };
};
