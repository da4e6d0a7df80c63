import { UsageError } from "../../../core/errors.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import type { ModelParts } from "../../model/model-parts.js";
import { countWorkers, type ActorOptions } from "../options.js";
import { FlatStatistics } from "../messages/statistics.js";
import { FIRST_ENV, UnrollFormat, VERSION } from "../messages/unroll.js";
import type { Unroll, UnrollShape } from "../messages/unroll.js";
import { WeightsFormat } from "../messages/weights.js";
import { MessageError, type ActorGroup, type ActorRun } from "../transport.js";
import { UnrollQueue } from "./unroll-queue.js";

/** Enough faults to see a pattern in. */
const FAULTS_KEPT = 100;

/** The actors of one run, as the learner has them: weights go out, and unrolls come in. */
export class ActorPool implements ActorRun {
  readonly spec: Uint8Array;
  readonly format: UnrollFormat;
  readonly statistics: FlatStatistics;
  readonly queue: UnrollQueue;
  readonly groups: ActorGroup[] = [];
  /** What happened to the latest actors that were lost, and how many there were in all. */
  readonly faults: string[] = [];
  losses = 0;
  readonly #parts: ModelParts<ActorOptions>;
  readonly #normalizer: Normalizer | undefined;
  readonly #weightsFormat: WeightsFormat;
  /** The places of other machines' actors, after those of this one's. */
  readonly #places = new Map<string, number>();
  #weights: { version: number; bytes: Uint8Array } | undefined;
  #closing: Promise<unknown> | undefined;

  constructor(
    parts: ModelParts<ActorOptions>,
    spec: Uint8Array,
    shape: Omit<UnrollShape, "nStatistics">,
  ) {
    this.spec = spec;
    this.#parts = parts;
    this.#normalizer = parts.preprocessing.normalizer;
    this.statistics = new FlatStatistics(this.#normalizer);
    this.format = new UnrollFormat(
      parts.policy,
      { ...shape, nStatistics: this.statistics.size },
      parts.preprocessing,
    );
    this.queue = new UnrollQueue(parts.options.queueSize);
    this.#weightsFormat = new WeightsFormat(parts.store.values.length, this.statistics.size);
  }

  get unrollBytes(): number {
    return this.format.byteLength;
  }

  get version(): number {
    return this.#parts.store.version;
  }

  /** Whether it can go on with the model as that is now. */
  get isUsable(): boolean {
    return !this.#closing && this.#normalizer === this.#parts.preprocessing.normalizer;
  }

  weights(): Uint8Array {
    if (this.#weights?.version === this.version) return this.#weights.bytes;
    const bytes = new Uint8Array(this.#weightsFormat.byteLength);
    const { version, statistics, parameters } = this.#weightsFormat.open(bytes);
    version[0] = this.version;
    this.statistics.write(statistics);
    parameters.set(this.#parts.store.values);
    this.#weights = { version: this.version, bytes };
    return bytes;
  }

  deliver(bytes: Uint8Array, machine?: string): Promise<void> {
    const unroll = this.format.decode(bytes);
    const { header } = unroll;
    if (machine) header[FIRST_ENV] = this.#firstEnvOf(`${machine} ${header[FIRST_ENV]}`);
    if (header[VERSION] <= this.version) return this.queue.add(unroll);
    throw new MessageError("An actor's rollout was refused: its weights are not this run's.");
  }

  /** The next unroll, if there is one. The model's normaliser learns what the actor's saw. */
  take(): Unroll | undefined {
    for (const group of this.groups) group.tick();
    const unroll = this.queue.take();
    if (unroll && this.#normalizer?.options.training) this.statistics.merge(unroll.statistics);
    return unroll;
  }

  noteLoss(what: string): void {
    this.losses++;
    if (this.faults.push(what) > FAULTS_KEPT) this.faults.shift();
  }

  fail(error: Error): void {
    this.queue.fail(error);
  }

  setActive(isActive: boolean): void {
    if (!this.#closing) for (const group of this.groups) group.setActive(isActive);
  }

  async close(): Promise<void> {
    this.fail(new UsageError("The model's env was closed while learn() was running."));
    await (this.#closing ??= Promise.all(this.groups.map((group) => group.close())));
  }

  #firstEnvOf(actor: string): number {
    const place = this.#places.get(actor) ?? countWorkers(this.#parts.options) + this.#places.size;
    this.#places.set(actor, place);
    return place * this.format.shape.nEnvs;
  }
}
