// What a worker thread of A3C runs.
import { parentPort } from "node:worker_threads";
import { inheritTsx } from "../../../host/workers/inherit-tsx.js";
import { heldOpenBy } from "../../../vec-env/waiting.js";
import { runLearningActor } from "../a3c/learning-actor.js";
import { ActorServer } from "./actor-server.js";
import type { ToWorker } from "./protocol.js";

await inheritTsx();
const server = new ActorServer((message) => parentPort!.postMessage(message), runLearningActor);
parentPort!.on("message", (message: ToWorker) => server.receive(message));
heldOpenBy(parentPort!);
