// data/make_offline_reference.py takes the same steps in PyTorch.
import { describe, expect, test } from "vitest";
import { Box, DDPG, Discrete, ExpertDataset, IQL, TD3 } from "steady-rl";
import { openModel } from "../support/off-policy.js";
import { ENGINES, expectNear, fromTorch, readReference } from "../support/reference.js";

const REFERENCE = readReference("offline");
const AMOUNTS = new Box({ low: [-1, 0], high: [3, 10] });
const CASES = {
  iql: [IQL, AMOUNTS, { expectile: 0.8, beta: 4, normalizeAdvantage: false }],
  iqlOfChoices: [IQL, new Discrete(3), { expectile: 0.8, beta: 4 }],
  td3Bc: [TD3, AMOUNTS, { targetPolicyNoise: 0 }],
  anchored: [DDPG, AMOUNTS, { criticWarmup: 3, anchorRadius: 0.02, learningStarts: 0 }],
};

describe.each(ENGINES)("learning from a dataset on %s against PyTorch", (engine) => {
  test.each(Object.keys(CASES))("%s", async (name) => {
    const [Class, actionSpace, options] = CASES[name];
    const { observations, nextObservations, actions, rewards, terminated, ...reference } =
      REFERENCE[name];
    const observationSpace = new Box({ low: -Infinity, high: Infinity, shape: [3] });
    const dataset = ExpertDataset.fromEpisodes(
      { observationSpace, actionSpace },
      rewards.map((reward, row) => ({
        observations: [observations[row], nextObservations[row]],
        actions: [actions[row]],
        rewards: [reward],
        terminated: terminated[row],
      })),
    );
    const { model, random } = openModel(Class, "MlpPolicy", dataset, {
      ...{ gamma: 0.9, tau: 0.1, learningRate: 0.01, batchSize: 8, normalize: false, engine },
      policyKwargs: { netArch: [4] },
      ...options,
    });
    await model.pretrain(dataset, { nEpochs: 1 });
    const first = fromTorch(reference.parameters);
    const names = Object.keys(model.getParameters());
    model.setParameters(Object.fromEntries(names.map((x) => [x, first[x.replace("_target", "")]])));
    let row = 0;
    random.get("replay").integer = (size) => row++ % size;

    const taken = [];
    const gradientSteps = reference.losses.length;
    if (name === "anchored") {
      for (const transition of dataset.transitions()) model.replayBuffer.add(transition);
      while (taken.length < gradientSteps) taken.push(await model.trainStep());
    } else {
      const { history } = await model.learnOffline(dataset, { gradientSteps, progressInterval: 1 });
      taken.push(...history.map(({ metrics }) => metrics));
    }

    expect(taken).toHaveLength(gradientSteps);
    reference.losses.forEach((losses, step) => {
      for (const [what, value] of Object.entries(losses))
        expectNear([taken[step][what]], [value], { what: `${what} of step ${step}` });
    });
    const parameters = model.getParameters();
    for (const [what, { data }] of Object.entries(fromTorch(reference.finalParameters)))
      expectNear(parameters[what].data, data, { what, absolute: 3e-5 });
  });
});
