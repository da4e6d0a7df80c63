// node stop-helpers.js BLAS_PATH dismiss|exit: stops helper threads at many moments of their start.
import { linkWasm } from "#build/compiler/engines/wasm/wasm-engine.js";
import { Heap } from "#build/compiler/engines/cpu/heap.js";
import { instantiate } from "#build/compiler/engines/cpu/instantiate.js";
import { Team } from "#build/compiler/engines/cpu/threads/team.js";

const [blasPath, ending] = process.argv.slice(2);
const program = { ...linkWasm({ kernels: [], tasks: [] }, blasPath), memory: new Heap().memory };
const tasks = instantiate(program);
const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

function start() {
  const team = new Team();
  team.enrol(program, tasks);
  team.muster(1);
  return team;
}

function untilReady(teams) {
  while (!teams.some((team) => team.muster(1))) sleep(0.1);
}

if (ending === "exit") {
  // When one is ready, some of the others are about to be.
  untilReady(Array.from({ length: 8 }, start));
  process.exit();
}

const began = performance.now();
untilReady([start()]);
const startUp = performance.now() - began;
// The addon loads near the end of a helper's start.
for (let share = 0.6; share < 1.1; share += 0.005) {
  const team = start();
  sleep(share * startUp);
  team.dismiss();
}
