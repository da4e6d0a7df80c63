import type { ActorGroup, ActorRun, RemoteActors } from "../../lib/actors/transport.js";
import { redisAddress, warnUser, type RedisAddress, type RedisOptions } from "../address.js";
import type { Fingerprint } from "../fingerprint.js";
import type { HostedRun } from "../hosted-run.js";
import { RunKeys } from "../run-keys.js";
import { HEARTBEAT_MS, pause } from "../timing.js";
import { LearnerSession } from "./learner-session.js";
import { StampChecker, actorKeys, fingerprintOfActors } from "./unroll-list.js";

export function actorsAt(options: RedisOptions): RemoteActors {
  const address = redisAddress(options)!;
  return {
    key: `${address.toString()} ${address.runName}`,
    start: (run, code) => new RedisActors(run, address, fingerprintOfActors(code)),
  };
}

/**
 * The actors that reach a learner through Redis. It is connected only while `learn` runs, so that
 * it never keeps a program alive. The run's lease keeps its workers from one call to the next.
 */
class RedisActors implements ActorGroup {
  readonly #run: ActorRun;
  readonly #address: RedisAddress;
  readonly #env: Fingerprint;
  readonly #keys: RunKeys;
  readonly #stamps = new StampChecker();
  #activity: AbortController | undefined;
  #host: HostedRun | undefined;
  #session: LearnerSession | undefined;
  #hasAnnounced = false;

  constructor(run: ActorRun, address: RedisAddress, env: Fingerprint) {
    this.#run = run;
    this.#address = address;
    this.#env = env;
    this.#keys = new RunKeys(address.runName);
  }

  /** A short run would be over before a fault in the address, the login or the name showed. */
  async open(): Promise<void> {
    this.#activity = new AbortController();
    await this.#open(this.#activity.signal).finally(() => this.setActive(false));
  }

  setActive(isActive: boolean): void {
    if (isActive === (this.#activity !== undefined)) return;
    if (isActive) {
      this.#activity = new AbortController();
      process.off("beforeExit", this.#closeAtExit);
      void this.#activate(this.#activity.signal);
    } else {
      this.#suspend();
      process.once("beforeExit", this.#closeAtExit);
    }
  }

  tick(): void {
    this.#session?.publish().catch((error: Error) => this.#run.fail(error));
  }

  async close(): Promise<void> {
    this.#suspend();
    process.off("beforeExit", this.#closeAtExit);
    if (!this.#hasAnnounced) return;
    this.#hasAnnounced = false;
    const host = await this.#connect().catch(() => undefined);
    await host?.close();
  }

  readonly #closeAtExit = (): void => void this.close();

  #suspend(): void {
    this.#activity?.abort();
    this.#host?.suspend();
    this.#activity = this.#host = this.#session = undefined;
  }

  async #connect(): Promise<HostedRun> {
    // The Redis client loads only now.
    const { HostedRun } = await import("../hosted-run.js");
    const { spec, weights, unrolls } = actorKeys(this.#keys);
    return HostedRun.connect(this.#address, this.#keys, () => [spec, weights, unrolls]);
  }

  /** Since `open` has passed, a failure is an outage, and is waited out. */
  async #activate(signal: AbortSignal): Promise<void> {
    for (let nFailures = 0; !signal.aborted; nFailures++) {
      try {
        return await this.#open(signal);
      } catch (error) {
        if (signal.aborted) return;
        this.#host?.suspend();
        if (nFailures === 0) warnUser((error as Error).message);
        await pause(HEARTBEAT_MS, signal);
      }
    }
  }

  async #open(signal: AbortSignal): Promise<void> {
    const host = await this.#connect();
    if (signal.aborted) return host.suspend();
    this.#host = host;
    const session = new LearnerSession(host, this.#run, this.#stamps);
    await session.open({ env: this.#env, unrollBytes: this.#run.unrollBytes });
    this.#hasAnnounced = true;
    if (!signal.aborted) this.#session = session;
  }
}
