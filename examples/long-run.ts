// A run that outlasts its process: checkpoints, TensorBoard with values read from the envs, and
// Ctrl-C. Run it again to go on from where it stopped, and watch with: tensorboard --logdir runs/long-run
import {
  BaseCallback,
  CheckpointCallback,
  PPO2,
  linear,
  listCheckpoints,
  makeVecEnv,
} from "steady-rl";
import type { UpdateEvent } from "steady-rl";

const quick = process.argv.includes("--quick");
const FOLDER = "runs/long-run";
const [total, stage] = quick ? [4096, 2048] : [2_048_000, 204_800];

class CartPositions extends BaseCallback {
  override async onUpdate({ env, logger }: UpdateEvent): Promise<void> {
    const states = await env.getAttr<ArrayLike<number>>("state");
    const positions = Float32Array.from(states, (state) => state[0]);
    logger.record("cart/positions", positions);
    logger.record("cart/farthest", Math.max(...positions.map(Math.abs)));
  }
}

const stop = new AbortController();
process.once("SIGINT", () => stop.abort());

const env = await makeVecEnv("CartPole-v1", { nEnvs: 8 });
const [latest] = await listCheckpoints(FOLDER, "cartpole");
const model = latest
  ? await PPO2.load(latest.path, { env })
  : new PPO2("MlpPolicy", env, {
      nSteps: 256,
      learningRate: linear(3e-4, 0),
      scheduleTimesteps: total,
      tensorboardLog: FOLDER,
      seed: 0,
    });
console.log(`Starting from step ${model.numTimesteps} of ${total}`);

const callback = [
  new CartPositions(),
  new CheckpointCallback({
    saveFreq: 50_000,
    savePath: FOLDER,
    namePrefix: "cartpole",
    keepLast: 3,
  }),
];
while (model.numTimesteps < total && !stop.signal.aborted) {
  await model.learn(stage - (model.numTimesteps % stage), { callback, signal: stop.signal });
  console.log(`Saved ${await model.save(`${FOLDER}/cartpole_${model.numTimesteps}_steps`)}`);
}
