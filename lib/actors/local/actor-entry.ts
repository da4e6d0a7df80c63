// What the worker of a local actor runs: it plays, and answers for its envs meanwhile.
import { connectToParent } from "../../../host/workers/parent.js";
import { Rpc } from "../../../host/workers/rpc.js";
import { markAsEnvWorker } from "../../../host/workers/worker-mark.js";
import type { Attribute } from "../../../vec-env/stepping/attributes.js";
import { resumeHooksOf } from "../../../vec-env/stepping/resuming.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import { heldOpenBy } from "../../../vec-env/waiting.js";
import { runLearningActor } from "../shared/learning-actor.js";
import { runActor } from "../actor/run-actor.js";
import type { ActorLink } from "../transport.js";
import type { ActorMethods, Changed, EnvCall, LearnerMethods, Start } from "./protocol.js";

const stopper = new AbortController();
let playing: Promise<void> | undefined;
let openEnvs: VecEnv;
/** Ends the wait for room in the learner's queue. */
let wake: (() => void) | undefined;

const parent = await connectToParent(stop);
markAsEnvWorker();
heldOpenBy(parent.holder);
const learner = new Rpc<LearnerMethods>(parent.port, {
  play: (start) =>
    new Promise((resolve, reject) => {
      process.on("uncaughtException", reject);
      playing = play(start).then(resolve, reject);
    }),
  callEnvs: (call) => callOn(openEnvs, call),
  stop,
} satisfies ActorMethods);

function play(start: Start): Promise<void> {
  const { spec, code, index, serial, shared } = start;
  const { signal } = stopper;
  let { weights } = start;
  const link: ActorLink = {
    index,
    serial,
    signal,
    weights: async () => weights,
    async send(unroll) {
      // Threads are paced through their shared memory.
      if (shared || signal.aborted) return learner.notify("deliver", unroll);
      weights = await new Promise((resolve, reject) => {
        wake = () => resolve(undefined);
        learner.call("deliver", unroll).then(resolve, reject);
      });
    },
    async open(envs) {
      for (const call of start.calls) await callOn(envs, call);
      openEnvs = envs;
      learner.notify("ready");
    },
  };
  return shared ? runLearningActor(start, link) : runActor(spec, code, link);
}

async function stop(): Promise<boolean> {
  const isFirst = !stopper.signal.aborted;
  stopper.abort();
  wake?.();
  await playing;
  return isFirst;
}

async function callOn(envs: VecEnv, { method, args }: EnvCall): Promise<unknown> {
  const resuming = resumeHooksOf(envs)!;
  if (method === "restoreAttr") return resuming.restoreAttr(...(args as [number, Attribute]));
  const call = (): Promise<unknown[] | undefined> =>
    (envs[method] as (...args: unknown[]) => Promise<unknown[] | undefined>).call(envs, ...args);
  if (method === "getAttr" || method === "render") return call();
  const [row] = args[2] as number[];
  const before = resuming.attributes.of(row);
  const value = (await call())?.[0];
  const changes = resuming.attributes.of(row).filter((one) => !before.includes(one));
  return [{ value, changes } satisfies Changed];
}
