// Swings a pendulum up with no model at all: at each step, the cross-entropy method scores many
// action sequences on parallel simulators, and the best one's first action is taken.
import { Batch, Pendulum, Random, makeVecEnv } from "steady-rl/vec-env";

const quick = process.argv.includes("--quick");
const [CANDIDATES, ELITES, HORIZON, ROUNDS] = [128, 12, 25, 3];

// For a slower simulator, vecEnv: "thread" or "subproc" spreads these over the cores.
const simulators = await makeVecEnv("Pendulum-v1", {
  nEnvs: CANDIDATES,
  envOptions: { maxEpisodeSteps: Infinity },
});
await simulators.reset();
const random = new Random(0);

/** The return of each sequence from `state`. `torques[t]` has step t of them all. */
async function score(state: Float64Array, torques: Float32Array[]): Promise<Float64Array> {
  await simulators.setAttr("state", state);
  const returns = new Float64Array(CANDIDATES);
  for (const column of torques) {
    const { rewards } = await simulators.step(
      new Batch(simulators.actionSpace, CANDIDATES, [column]),
    );
    rewards.forEach((reward, i) => (returns[i] += reward));
  }
  return returns;
}

async function improve(state: Float64Array, plan: number[]): Promise<number[]> {
  for (let round = 0, spread = 2; round < ROUNDS; round++, spread /= 2) {
    const draw = (mean: number): number =>
      Math.min(Math.max(mean + spread * random.normal(), -2), 2);
    const torques = plan.map((mean) => Float32Array.from({ length: CANDIDATES }, () => draw(mean)));
    const returns = await score(state, torques);
    const elites = [...returns.keys()].sort((a, b) => returns[b] - returns[a]).slice(0, ELITES);
    plan = torques.map((column) => elites.reduce((sum, i) => sum + column[i], 0) / ELITES);
  }
  return plan;
}

const pendulum = new Pendulum();
pendulum.reset({ seed: 0 });
pendulum.state.set([Math.PI, 0]);
let plan = new Array<number>(HORIZON).fill(0);
let total = 0;
for (let step = 0; step < (quick ? 10 : 200); step++) {
  const [torque, ...rest] = await improve(pendulum.state, plan);
  total += pendulum.step(torque).reward;
  plan = [...rest, 0];
}
const degrees = (Math.acos(Math.cos(pendulum.state[0])) * 180) / Math.PI;
console.log(
  `From hanging down, it earns ${total.toFixed(0)} and ends ${degrees.toFixed(1)}° from upright`,
);
