import { packError } from "../../../vec-env/remote/protocol.js";
import { markAsEnvWorker } from "../../../host/workers/worker-mark.js";
import type { Attribute } from "../../../vec-env/stepping/attributes.js";
import { resumingOf } from "../../../vec-env/stepping/resuming.js";
import type { VecEnv } from "../../../vec-env/vec-env.js";
import type { OnOpen } from "../actor/run-actor.js";
import type { ActorLink } from "../transport.js";
import type { Changed, EnvCall, FromWorker, Start, ToWorker } from "./protocol.js";

export type Play = (start: Start, link: ActorLink, onOpen: OnOpen) => Promise<void>;

/** The inside of a local worker: it runs one actor, and answers for its envs meanwhile. */
export class ActorServer {
  readonly #post: (message: FromWorker) => void;
  readonly #play: Play;
  readonly #stopper = new AbortController();
  #playing: Promise<void> | undefined;
  #envs: VecEnv | undefined;
  #weights: Uint8Array | undefined;
  #go: (() => void) | undefined;

  constructor(post: (message: FromWorker) => void, play: Play) {
    this.#post = post;
    this.#play = play;
    markAsEnvWorker();
    process.on("uncaughtException", this.#fail);
  }

  receive(message: ToWorker): void {
    if (message.type === "start") {
      this.#playing = this.#run(message).then(() => this.#post({ type: "spent" }), this.#fail);
    } else if (message.type === "go") {
      this.#weights = message.weights;
      this.#go?.();
    } else if (message.type === "call") {
      void this.#answer(message.id, message);
    } else {
      void this.stop();
    }
  }

  /** Closes the envs, and ends the worker. */
  async stop(): Promise<void> {
    this.#stopper.abort();
    this.#go?.();
    await this.#playing;
    process.exit(0);
  }

  #run(start: Start): Promise<void> {
    const { signal } = this.#stopper;
    this.#weights = start.weights;
    const link: ActorLink = {
      index: start.index,
      serial: start.serial,
      signal,
      weights: () => Promise.resolve(this.#weights),
      send: (bytes) => {
        this.#post({ type: "unroll", bytes });
        // Threads are paced through their shared memory.
        if (start.shared || signal.aborted) return Promise.resolve();
        return new Promise((resolve) => (this.#go = resolve));
      },
    };
    return this.#play(start, link, async (envs) => {
      for (const call of start.calls) await callOn(envs, call);
      this.#envs = envs;
      this.#post({ type: "ready" });
    });
  }

  async #answer(id: number, call: EnvCall): Promise<void> {
    try {
      this.#post({ type: "answer", id, value: await callOn(this.#envs!, call) });
    } catch (error) {
      this.#post({ type: "answer", id, error: packError(error) });
    }
  }

  readonly #fail = (error: unknown): void => {
    this.#post({ type: "failed", error: packError(error) });
  };
}

async function callOn(envs: VecEnv, { method, args }: EnvCall): Promise<unknown> {
  const resuming = resumingOf(envs)!;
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
