// What a worker of a SubprocVecEnv or a ThreadVecEnv runs: it makes its envs and answers requests.
import { EnvError, isThenable, messageOf } from "../../core/index.js";
import type { Channel } from "../../host/channels/channel.js";
import { packError } from "../../host/workers/packed-error.js";
import { connectToParent, traceExit } from "../../host/workers/parent.js";
import { markAsEnvWorker } from "../../host/workers/worker-mark.js";
import { buildEnvs, discardEnvs } from "../sources/env-recipe.js";
import { LocalGroup } from "../stepping/local-group.js";
import { heldOpenBy } from "../waiting.js";
import type { Opened, Opening, Reply, Request } from "./protocol.js";

/** How long steps may follow each other before the envs' timers and output get a turn. */
const YIELD_MS = 10;

/**
 * The system now and then wakes two sleeping workers on one core, and that step takes twice as long.
 * So after a long step, a worker stays awake for the next one for a small share of the step's time.
 */
const LINGER = { afterMs: 0.5, share: 1 / 16, maxMs: 0.25 };

/** A thread prints through its parent, which may exit as soon as it has the reply. */
const OUTPUTS = [process.stdout, process.stderr];

/** The envs, from their opening until they are closed. */
let group: LocalGroup | undefined;
let hasOwnCore = false;

const parent = await connectToParent(async () => {
  await group?.close().catch(() => {});
  return group !== undefined;
});
const channel = parent.channel as Channel<Reply, Request>;
markAsEnvWorker();
traceExit(parent);
heldOpenBy(parent.holder);
await serve();

async function serve(): Promise<void> {
  for (let yielded = performance.now(), lingerMs = 0; ;) {
    let request = channel.receive(true, lingerMs);
    if (isThenable(request)) request = await request;
    const start = performance.now();
    let end = start;
    try {
      let value = answer(request);
      if (isThenable(value)) value = await value;
      // Before the reply, since the parent that it wakes may take this core for a while.
      end = performance.now();
      if (OUTPUTS[0].writableLength + OUTPUTS[1].writableLength > 0) await flushOutput();
      reply(request, value);
    } catch (error) {
      await flushOutput();
      channel.send({ error: packError(error) }, false);
    }
    const lingers = hasOwnCore && end - start > LINGER.afterMs;
    lingerMs = lingers ? Math.min(LINGER.share * (end - start), LINGER.maxMs) : 0;
    if (end - yielded > YIELD_MS) {
      await new Promise((resolve) => setImmediate(resolve));
      yielded = performance.now();
    }
  }
}

function answer(request: Request | undefined): unknown {
  if (request && "recipes" in request) return open(request);
  const envs = group!;
  if (request?.command === "close") group = undefined;
  return request ? envs.run(request.command, request.calls) : envs.finishStep();
}

function reply(request: Request | undefined, value: unknown): void {
  const call = request && "command" in request ? request : undefined;
  const movesEnvs = !request || ["reset", "setState", "setRow"].includes(call?.command ?? "");
  try {
    channel.send(value === undefined ? undefined : { value }, movesEnvs);
  } catch (error) {
    if (!Array.isArray(value)) throw error;
    const position = value.findIndex((part) => !isCloneable(part));
    const envIndex = group!.first + (call?.calls[position]?.row ?? position);
    throw new EnvError(
      `What env ${envIndex} gave for ${call?.command ?? "step"}() cannot leave its worker, since ` +
        `it is not plain data: ${messageOf(error)}`,
      { envIndex },
    );
  }
}

async function open(opening: Opening): Promise<Opened> {
  const { recipes, first, autoReset } = opening;
  const { running, sharesMemory } = parent;
  const allocate = sharesMemory ? (bytes: number) => new SharedArrayBuffer(bytes) : undefined;
  hasOwnCore = opening.hasOwnCore;
  const envs = await buildEnvs(recipes, first);
  try {
    group = new LocalGroup(envs, { first, autoReset, running, allocate });
  } catch (error) {
    await discardEnvs(envs);
    throw error;
  }
  const { buffers, kinds } = group;
  channel.attach(buffers.resultBytes, buffers.actionBytes);
  return {
    observationSpace: buffers.spec.observationSpace.toJSON(),
    actionSpace: buffers.spec.actionSpace.toJSON(),
    maskSize: buffers.spec.maskSize,
    kinds,
    memory: sharesMemory ? buffers.memory : undefined,
  };
}

async function flushOutput(): Promise<void> {
  await Promise.all(OUTPUTS.map((output) => new Promise((sent) => output.write("", sent))));
}

function isCloneable(value: unknown): boolean {
  try {
    structuredClone(value);
    return true;
  } catch {
    return false;
  }
}
