import { Box, Discrete, Entities, Random } from "steady-rl/vec-env";
import type { MultiAgentEnv, MultiAgentStep, ResetOptions } from "steady-rl/vec-env";

type Point = { x: number; y: number };
type Blob = Point & { size: number; age: number };

const [SIDE, PELLETS, IN_SIGHT, LIFETIME] = [12, 12, 6, 60];
const MOVES = [
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
];

/**
 * Blobs on a grid whose edges wrap around. They grow by eating pellets, and smaller blobs. Newcomers
 * drop in while there is room, so a game seldom ends. Each blob sees the things nearest to it.
 */
export default class Arena implements MultiAgentEnv<number[][], number> {
  /** For each thing: where it is from here, and whether it is a danger (−1), a pellet (0) or prey (1). */
  readonly observationSpace = new Entities(
    new Box({ low: [-SIDE / 2, -SIDE / 2, -1], high: [SIDE / 2, SIDE / 2, 1] }),
    { max: IN_SIGHT },
  );
  readonly actionSpace = new Discrete(MOVES.length);
  readonly maxAgents = 8;
  #random = new Random(0);
  #blobs = new Map<string, Blob>();
  #pellets: Point[] = [];
  #born = 0;

  reset({ seed }: ResetOptions = {}): MultiAgentStep<number[][]> {
    if (seed !== undefined) this.#random = new Random(seed);
    this.#pellets = Array.from({ length: PELLETS }, () => this.#somewhere());
    this.#blobs.clear();
    this.#born = 0;
    while (this.#blobs.size < this.maxAgents / 2) this.#addBlob();
    return { observations: this.#observeAll() };
  }

  step(actions: Record<string, number>): MultiAgentStep<number[][]> {
    const rewards: Record<string, number> = {};
    const terminated: Record<string, boolean> = {};
    const truncated: Record<string, boolean> = {};
    for (const [id, blob] of this.#blobs) {
      const [dx, dy] = MOVES[actions[id]];
      blob.x = (blob.x + dx + SIDE) % SIDE;
      blob.y = (blob.y + dy + SIDE) % SIDE;
      const eaten = this.#pellets.filter((pellet) => meet(pellet, blob));
      for (const pellet of eaten) Object.assign(pellet, this.#somewhere());
      blob.size += rewards[id] = eaten.length;
    }
    for (const [id, blob] of this.#blobs) {
      const eater = [...this.#blobs].find(([, one]) => meet(one, blob) && one.size > blob.size);
      if (eater) {
        rewards[eater[0]] += 2;
        rewards[id] -= 2;
        terminated[id] = true;
      } else if (++blob.age === LIFETIME) truncated[id] = true;
    }
    // A life that is cut short needs its last observation, from which its value is estimated.
    const last = Object.fromEntries(
      Object.keys(truncated).map((id) => [id, this.#observe(this.#blobs.get(id)!)]),
    );
    for (const id in { ...terminated, ...truncated }) this.#blobs.delete(id);
    if (this.#blobs.size < this.maxAgents && this.#random.uniform() < 0.2) this.#addBlob();
    return { observations: { ...last, ...this.#observeAll() }, rewards, terminated, truncated };
  }

  #addBlob(): void {
    this.#blobs.set(`blob${this.#born++}`, { ...this.#somewhere(), size: 0, age: 0 });
  }

  #somewhere(): Point {
    return { x: this.#random.integer(SIDE), y: this.#random.integer(SIDE) };
  }

  #observeAll(): Record<string, number[][]> {
    return Object.fromEntries([...this.#blobs].map(([id, blob]) => [id, this.#observe(blob)]));
  }

  #observe(blob: Blob): number[][] {
    const offset = (to: number, from: number): number =>
      ((to - from + 1.5 * SIDE) % SIDE) - SIDE / 2;
    const seen = ({ x, y }: Point, kind: number): number[] => [
      offset(x, blob.x),
      offset(y, blob.y),
      kind,
    ];
    const others = [...this.#blobs.values()].filter((other) => other.size !== blob.size);
    return [
      ...this.#pellets.map((pellet) => seen(pellet, 0)),
      ...others.map((other) => seen(other, Math.sign(blob.size - other.size))),
    ]
      .sort((a, b) => Math.abs(a[0]) + Math.abs(a[1]) - Math.abs(b[0]) - Math.abs(b[1]))
      .slice(0, IN_SIGHT);
  }
}

function meet(a: Point, b: Point): boolean {
  return a.x === b.x && a.y === b.y;
}
