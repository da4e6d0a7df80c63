// A3C with n-step returns. It starts from a few recorded games, learns from a mirrored copy of every
// step too, and then shows its action probabilities and values.
import { A3C, evaluatePolicy, makeVecEnv, recordExpert, type WrapperSource } from "steady-rl";

const quick = process.argv.includes("--quick");

const SIDE = 8;
const source = { module: new URL("./envs/catch.ts", import.meta.url) };
const wrappers: WrapperSource[] = [{ name: "WarpFrame", options: { width: SIDE, height: SIDE } }];
const env = await makeVecEnv(source, { wrappers, seed: 0 });

const model = new A3C(
  "MlpPolicy",
  { source, wrappers },
  {
    nWorkers: quick ? 1 : 4,
    nSteps: 14,
    gamma: 0.9,
    entCoef: 0.01,
    augment: { module: new URL("./envs/catch-mirror.ts", import.meta.url) },
    policyKwargs: { optimizer: "adam" },
    seed: 0,
  },
);

async function report(label: string): Promise<void> {
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 100 });
  console.log(`${label}: catches ${(50 + 50 * meanReward).toFixed(0)}%`);
}

const [BALL, PADDLE] = [255, 128];

function followBall(screen: Uint8Array): number {
  return Math.sign((screen.indexOf(BALL) % SIDE) - (screen.indexOf(PADDLE) % SIDE));
}

await model.pretrain(await recordExpert(followBall, env, { nEpisodes: 10 }));
await report("From 10 recorded games");
await model.learn(quick ? 1000 : 100_000);
await report("After A3C");

for (const column of [1, 6]) {
  const screen = new Uint8Array(SIDE * SIDE);
  screen[column] = BALL;
  screen[(SIDE - 1) * SIDE + 4] = PADDLE;
  const { probabilities, value } = model.inspect(screen);
  const shares = Array.from(probabilities!, (share) => share.toFixed(2)).join(", ");
  console.log(`Ball in column ${column}: left, stay, right ${shares}; value ${value!.toFixed(2)}`);
}
model.dispose();
