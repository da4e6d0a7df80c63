import type { Program } from "../../../engine.js";
import type { CompiledProgram, Task } from "../instantiate.js";
import { Governor } from "./governor.js";
import type { Team } from "./team.js";

/** Runs a program's phases in turn, sharing their tasks with helper threads while that pays. */
export class ThreadedProgram implements Program {
  readonly #team: Team;
  readonly #tasks: readonly Task[];
  readonly #firstTask: number;
  /** The number of tasks in each phase. */
  readonly #widths: readonly number[];
  readonly #helperCount: number;
  readonly #governor = new Governor();

  constructor(
    team: Team,
    program: CompiledProgram,
    tasks: readonly Task[],
    widths: readonly number[],
  ) {
    this.#team = team;
    this.#tasks = tasks;
    this.#firstTask = team.enrol(program, tasks);
    this.#widths = widths;
    this.#helperCount = Math.max(...widths) - 1;
  }

  run(): void {
    const { wantsThreads } = this.#governor;
    const threaded = wantsThreads && this.#team.muster(this.#helperCount);
    const start = performance.now();
    if (threaded) {
      let first = this.#firstTask;
      for (const width of this.#widths) {
        this.#team.runTogether(first, width);
        first += width;
      }
    } else {
      for (const task of this.#tasks) task();
    }
    if (threaded === wantsThreads) this.#governor.record(start, performance.now());
  }
}
