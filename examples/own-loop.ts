// DQN with double Q, a dueling head and prioritized replay, from a loop of your own: act, store the
// transition, take a training step.
import { DQN, evaluatePolicy, makeEnv } from "steady-rl";

const steps = process.argv.includes("--quick") ? 1200 : 40_000;

const env = makeEnv("Acrobot-v1");
const model = new DQN("MlpPolicy", env, {
  doubleQ: true,
  policyKwargs: { dueling: true },
  prioritizedReplay: true,
  nSteps: 3,
  bufferSize: 50_000,
  batchSize: 64,
  learningRate: 5e-4,
  learningStarts: 1000,
  // A soft target, which moves a little at every step.
  tau: 0.01,
  targetUpdateInterval: 1,
  // With no learn() call to span, ε has to be told how long training is.
  scheduleTimesteps: steps,
  explorationFraction: 0.2,
  seed: 0,
});

let { observation } = env.reset({ seed: 0 });
while (model.numTimesteps < steps) {
  const action = model.explore(observation);
  const { observation: nextObservation, reward, terminated, truncated } = env.step(action);
  model.remember({ observation, action, reward, nextObservation, terminated, truncated });
  const metrics = await model.trainStep();
  observation = terminated || truncated ? env.reset().observation : nextObservation;
  if (metrics && model.numTimesteps % 10_000 === 0) {
    console.log(
      `Step ${model.numTimesteps}: ${model.numEpisodes} episodes, loss ${metrics.loss?.toFixed(3)}`,
    );
  }
}

const { meanReward } = await evaluatePolicy(model, env, { seed: 1 });
console.log(`It scores ${meanReward.toFixed(1)}, where −100 is solved`);
console.log(`Saved ${await model.replayBuffer.save("runs/own-loop/replay")}`);
