import { sizeOf } from "../../../../core/arrays.js";
import { range } from "../../../graph/layout.js";
import type { Step } from "../../../graph/steps.js";
import type { Target } from "../../../kernels/target.js";
import type { Phase } from "../../../passes/plan-memory.js";
import { dependencies, holdBackCopies } from "./dependencies.js";
import { microseconds } from "./step-cost.js";

/** A step this short runs on the calling thread, between phases. */
const SHORT_STEP = 0.6;
/** What a phase must save, to be worth waking threads and moving data between their caches. */
const MIN_SAVING = 4;
/** A step that runs away from its data moves it there, and the next run moves it back. */
const FLOATS_MOVED_PER_MICROSECOND = 1000;
/** Steps this long are worth a new phase, if lanes stand idle while they wait. */
const LONG_STEP = 50;

/** One thread's share of a phase. */
interface Lane {
  readonly steps: number[];
  load: number;
}

/** Arranges steps into phases, each with up to `threads` tasks that do not depend on each other. */
export function arrangeInPhases(steps: readonly Step[], threads: number, target: Target): Phase[] {
  const costs = steps.map(microseconds);
  const total = costs.reduce((sum, cost) => sum + cost, 0);
  if (threads === 1 || total / target.speed < 5 * MIN_SAVING) return [[steps]];

  const scheduler = new Scheduler(steps, costs);
  const phases: Step[][][] = [];
  const addSerial = (indices: number[]): void => {
    if (indices.length === 0) return;
    scheduler.moveToFirstLane(indices);
    if (phases.at(-1)?.length !== 1) phases.push([[]]);
    for (const index of indices) phases.at(-1)![0].push(steps[index]);
  };

  while (!scheduler.isDone) {
    addSerial(scheduler.takeShortSteps());
    const lanes = scheduler.fillLanes(threads).filter((lane) => lane.steps.length > 0);
    const loads = lanes.map((lane) => lane.load);
    const awayAtHome = lanes
      .slice(1)
      .flatMap((lane) => lane.steps.filter((step) => scheduler.isAtHome(step)));
    const unmoved = awayAtHome.reduce((sum, step) => sum + sizeOf(steps[step].writes[0].shape), 0);
    const saving = loads.reduce((a, b) => a + b, 0) - Math.max(0, ...loads);
    if (saving / target.speed + unmoved / FLOATS_MOVED_PER_MICROSECOND >= MIN_SAVING) {
      phases.push(lanes.map((lane) => lane.steps.map((index) => steps[index])));
    } else {
      addSerial(lanes.flatMap((lane) => lane.steps));
    }
  }
  return phases;
}

/** Greedy list scheduling: the lane with the least work takes the next step that it can. */
class Scheduler {
  readonly #costs: number[];
  readonly #before: number[][];
  readonly #after: number[][];
  /** How many of each step's dependencies have no place yet. */
  readonly #waiting: number[];
  readonly #ready = new Set<number>();
  /** The lane that ran each step, whose cache holds its results. */
  readonly #laneOf = new Map<number, number>();

  constructor(steps: readonly Step[], costs: number[]) {
    this.#costs = costs;
    this.#before = holdBackCopies(steps, dependencies(steps));
    this.#after = steps.map(() => []);
    this.#waiting = this.#before.map((earlier) => earlier.length);
    this.#before.forEach((earlier, step) => {
      for (const other of earlier) this.#after[other].push(step);
      if (earlier.length === 0) this.#ready.add(step);
    });
  }

  get isDone(): boolean {
    return this.#ready.size === 0;
  }

  takeShortSteps(): number[] {
    const taken: number[] = [];
    for (const step of this.#ready) {
      if (this.#costs[step] >= SHORT_STEP) continue;
      this.#take(step);
      taken.push(step);
    }
    return taken;
  }

  /** Fills lanes until one of them has to wait for another. */
  fillLanes(count: number): Lane[] {
    const lanes = range(count).map((): Lane => ({ steps: [], load: 0 }));
    const inPhase = new Set<number>();
    for (let open = range(count); !this.isDone;) {
      const index = open.reduce((a, b) => (lanes[b].load < lanes[a].load ? b : a));
      const step = this.#nextFor(index, inPhase);
      if (step !== undefined) {
        this.#take(step);
        this.#laneOf.set(step, index);
        inPhase.add(step);
        lanes[index].steps.push(step);
        lanes[index].load += this.#costs[step];
      } else if (lanes[index].load === 0 && open.length > 2) {
        open = open.filter((other) => other !== index);
      } else {
        this.#trim(lanes, lanes[index].load);
        break;
      }
      const long = [...this.#ready].filter((other) => this.#costs[other] >= LONG_STEP);
      if (open.length < count && long.length > open.length) break;
    }
    return lanes;
  }

  moveToFirstLane(steps: readonly number[]): void {
    for (const step of steps) this.#laneOf.set(step, 0);
  }

  /** Whether a step has its place on the lane that has its data. */
  isAtHome(step: number): boolean {
    return this.#homeOf(step) === this.#laneOf.get(step);
  }

  /** The lane that did most of the work that a step waits for. */
  #homeOf(step: number): number | undefined {
    const work: number[] = [];
    let home: number | undefined;
    for (const other of this.#before[step]) {
      const lane = this.#laneOf.get(other)!;
      work[lane] = (work[lane] ?? 0) + this.#costs[other];
      if (home === undefined || work[lane] > work[home]) home = lane;
    }
    return home;
  }

  /** The earliest step of the best kind: one that goes on from this lane's work, or has its data here, or nowhere. */
  #nextFor(lane: number, inPhase: ReadonlySet<number>): number | undefined {
    let best: number | undefined;
    let bestRank = Infinity;
    for (const step of this.#ready) {
      const before = this.#before[step];
      const isHere = (other: number): boolean => this.#laneOf.get(other) === lane;
      if (before.some((other) => inPhase.has(other) && !isHere(other))) continue;
      const home = this.#homeOf(step);
      const kind = before.some((other) => inPhase.has(other))
        ? 0
        : home === lane
          ? 1
          : home === undefined
            ? 2
            : 3;
      const rank = kind * this.#costs.length + step;
      if (rank < bestRank) [best, bestRank] = [step, rank];
    }
    return best;
  }

  /** Puts back a last step that would mostly run alone, since the next phase may find it company. */
  #trim(lanes: Lane[], end: number): void {
    if (end === 0) return;
    for (const lane of lanes) {
      const last = lane.steps.at(-1);
      if (last === undefined || lane.load - end <= this.#costs[last] / 2) continue;
      lane.steps.pop();
      lane.load -= this.#costs[last];
      for (const next of this.#after[last])
        if (this.#waiting[next]++ === 0) this.#ready.delete(next);
      this.#ready.add(last);
    }
  }

  #take(step: number): void {
    this.#ready.delete(step);
    for (const next of this.#after[step]) if (--this.#waiting[next] === 0) this.#ready.add(next);
  }
}
