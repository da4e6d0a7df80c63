import { setImmediate } from "node:timers/promises";
import { EnvError, messageOf } from "../../core/errors.js";
import { isThenable } from "../../core/and-then.js";
import { buildEnvs, discardEnvs } from "../sources/env-recipe.js";
import { LocalGroup } from "../stepping/local-group.js";
import { packError, runningRow } from "./protocol.js";
import type { Channel, Opened, Opening, Reply, Request, Trace } from "./protocol.js";
import { markAsEnvWorker } from "../../host/workers/worker-mark.js";

/** How long steps may follow each other before the envs' timers and output get a turn. */
const YIELD_MS = 10;

/**
 * The system now and then wakes two sleeping workers on one core, and that step takes twice as long.
 * So after a long step, a worker stays awake for the next one for a small share of the step's time.
 */
const LINGER = { afterMs: 0.5, share: 1 / 16, maxMs: 0.25 };

/** What differs between a worker that is a process and one that is a thread. */
export interface WorkerHost {
  channel: Channel<Reply, Request>;
  /** A flag for each env, set while it runs. */
  running: Uint8Array;
  sharesMemory: boolean;
  /** Tells the parent, synchronously, why the worker is about to end. */
  leaveTrace(trace: Trace): void;
}

/** The inside of a worker: it makes its envs and answers requests until it is closed. */
export class EnvServer {
  readonly #host: WorkerHost;
  #group: LocalGroup | undefined;
  #hasOwnCore = false;

  constructor(host: WorkerHost) {
    this.#host = host;
    markAsEnvWorker();
    let uncaught: unknown;
    process.on("uncaughtException", (error) => {
      uncaught = error;
      process.exit(1);
    });
    // This runs inside process.exit(), so the new error's stack shows who called it.
    process.on("exit", () => {
      const error = packError(uncaught ?? new Error("process.exit() was called"));
      host.leaveTrace({ row: runningRow(host.running), error });
    });
  }

  async serve(): Promise<void> {
    const { channel } = this.#host;
    for (let yielded = performance.now(), lingerMs = 0; ;) {
      let request = channel.receive(true, lingerMs);
      if (isThenable(request)) request = await request;
      const start = performance.now();
      let end = start;
      try {
        let value = this.#answer(request);
        if (isThenable(value)) value = await value;
        // Before the reply, since the parent that it wakes may take this core for a while.
        end = performance.now();
        if (hasUnsentOutput()) await sendOutput();
        this.#reply(request, value);
      } catch (error) {
        await sendOutput();
        channel.send({ error: packError(error) }, false);
      }
      const lingers = this.#hasOwnCore && end - start > LINGER.afterMs;
      lingerMs = lingers ? Math.min(LINGER.share * (end - start), LINGER.maxMs) : 0;
      if (end - yielded > YIELD_MS) {
        await setImmediate();
        yielded = performance.now();
      }
    }
  }

  /** Closes the envs if the parent has left without doing so, and tells whether it had. */
  async closeIfAbandoned(): Promise<boolean> {
    await this.#group?.close().catch(() => {});
    return this.#group !== undefined;
  }

  #answer(request: Request | undefined): unknown {
    if (request && "recipes" in request) return this.#open(request);
    const group = this.#group!;
    if (request?.command === "close") this.#group = undefined;
    return request ? group.run(request.command, request.calls) : group.finishStep();
  }

  #reply(request: Request | undefined, value: unknown): void {
    const call = request && "command" in request ? request : undefined;
    const movesEnvs = !request || ["reset", "setState", "setRow"].includes(call?.command ?? "");
    try {
      this.#host.channel.send(value === undefined ? undefined : { value }, movesEnvs);
    } catch (error) {
      if (!Array.isArray(value)) throw error;
      const position = value.findIndex((part) => !isCloneable(part));
      const envIndex = this.#group!.first + (call?.calls[position]?.row ?? position);
      throw new EnvError(
        `What env ${envIndex} gave for ${call?.command ?? "step"}() cannot leave its worker, since ` +
          `it is not plain data: ${messageOf(error)}`,
        { envIndex },
      );
    }
  }

  async #open({ recipes, first, autoReset, hasOwnCore }: Opening): Promise<Opened> {
    this.#hasOwnCore = hasOwnCore;
    const { channel, running, sharesMemory } = this.#host;
    const allocate = sharesMemory ? (bytes: number) => new SharedArrayBuffer(bytes) : undefined;
    const envs = await buildEnvs(recipes, first);
    try {
      this.#group = new LocalGroup(envs, { first, autoReset, running, allocate });
    } catch (error) {
      await discardEnvs(envs);
      throw error;
    }
    const { buffers, kinds } = this.#group;
    channel.attach(buffers.resultBytes, buffers.actionBytes);
    return {
      observationSpace: buffers.spec.observationSpace.toJSON(),
      actionSpace: buffers.spec.actionSpace.toJSON(),
      maskSize: buffers.spec.maskSize,
      kinds,
      memory: sharesMemory ? buffers.memory : undefined,
    };
  }
}

/** A thread prints through its parent, which may exit as soon as it has the reply. */
const OUTPUTS = [process.stdout, process.stderr];

function hasUnsentOutput(): boolean {
  return OUTPUTS[0].writableLength + OUTPUTS[1].writableLength > 0;
}

async function sendOutput(): Promise<void> {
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
