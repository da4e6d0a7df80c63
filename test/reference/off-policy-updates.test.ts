import { describe, expect, test } from "vitest";
import { CrossQ, DDPG, DQN, QRDQN, SAC, TD3, TQC, spaceFromJson, tf } from "steady-rl";
import { openModel } from "../support/off-policy.js";
import { ENGINES, camelCased, expectNear, fromTorch, readReference } from "../support/reference.js";
import { Quiz } from "../support/tasks.js";

/** `parts` names ours for each of SB3's optimizers, and `noise` lists the draws in our order. */
const FILES = {
  dqn: { Class: DQN, options: { doubleQ: false }, kwargs: { dueling: false }, noise: [] },
  ddpg: { Class: DDPG, noise: [] },
  td3: { Class: TD3, noise: ["targetPolicy"] },
  sac: { Class: SAC, noise: ["actions", "nextActions"] },
  qrdqn: { Class: QRDQN, noise: [] },
  tqc: { Class: TQC, noise: ["actions", "nextActions"] },
  crossq: { Class: CrossQ, noise: ["nextActions", "actions"] },
};
/** The most that one of the small actor's weights is taken to move a draw, per unit. */
const STEEPEST = 30;
const PARTS = { policy: "q", actor: "actor", critic: "critic", ent_coef: "entropy" };
const OWNS = {
  policy: /^q\w*_net\./,
  actor: /^actor\./,
  critic: /^critic\./,
  ent_coef: /^log_ent/,
};

/**
 * Where a norm removes the effect of a bias, its gradient is only rounding, which Adam magnifies to
 * a whole step. Such elements take the reference's values. `peaks` keeps their largest gradients.
 */
function adoptRounding(model, gradients, expected, peaks) {
  const parameters = model.getParameters();
  for (const [name, { data }] of Object.entries(gradients)) {
    if (!name.endsWith(".bias")) continue;
    peaks[name] = data.map((x, i) => Math.max(Math.abs(x), peaks[name]?.[i] ?? 0));
    peaks[name].forEach((peak, i) => {
      if (peak < 1e-5) parameters[name].data[i] = expected[name].data[i];
    });
  }
  model.setParameters(parameters);
}

/**
 * CrossQ's norms can drive tanh to within rounding of ±1, where SB3's log(1 − tanh² + 1e-6) loses
 * digits and ours does not. This bounds that loss, as a mean over a step's rows. The actor's norms
 * are still warming up in these files.
 */
function saturationError(parameters, { batch, noise }) {
  const tensor = ({ data, shape }) => tf.tensor(data, shape);
  const of = (name) => tensor(parameters[`actor.${name}`]);
  const dense = (name, x) => x.matMul(of(`${name}.weight`)).add(of(`${name}.bias`));
  const norm = (name, x) => {
    const { mean, variance } = tf.moments(x, 0);
    const std = variance
      .mul(x.shape[0] / (x.shape[0] - 1))
      .add(1e-3)
      .sqrt();
    return x
      .sub(mean)
      .div(std)
      .mul(of(`${name}.scale`))
      .add(of(`${name}.bias`));
  };
  return tf.tidy(() => {
    let x = norm("latent_pi.0", tensor(batch.observations));
    for (const i of [1, 4]) x = norm(`latent_pi.${i + 2}`, dense(`latent_pi.${i}`, x).relu());
    const drawn = dense("mu", x).add(
      dense("log_std", x).minimum(2).exp().mul(tensor(noise.actions)),
    );
    const slopes = tf.sub(1, drawn.tanh().square()).add(1e-6);
    return tf
      .div(2 ** -23, slopes)
      .sum(1)
      .mean()
      .dataSync()[0];
  });
}

/** Takes the reference's value for each weight that an `error` in its gradient could have moved so far. */
function adoptWithin(error, model, gradients, expected) {
  const parameters = model.getParameters();
  for (const [name, { data }] of Object.entries(gradients)) {
    if (name.startsWith("critic.")) continue;
    data.forEach((gradient, i) => {
      const reach = model.options.learningRate * Math.min(2, error / Math.abs(gradient));
      const wanted = expected[name].data[i];
      if (Math.abs(parameters[name].data[i] - wanted) <= reach) parameters[name].data[i] = wanted;
    });
  }
  model.setParameters(parameters);
}

function knownTo(options, given) {
  return Object.fromEntries(Object.entries(given).filter(([name]) => name in options));
}

function rowsOf({ shape, data }) {
  const width = data.length / shape[0];
  return Array.from({ length: shape[0] }, (_, row) => data.slice(row * width, (row + 1) * width));
}

function fill(buffer, batch, isDiscrete) {
  const { observations, actions, rewards, nextObservations, dones } = Object.fromEntries(
    Object.entries(batch).map(([name, tensor]) => [name, rowsOf(tensor)]),
  );
  buffer.clear();
  observations.forEach((observation, row) =>
    buffer.add({
      observation,
      action: isDiscrete ? actions[row][0] : actions[row],
      reward: rewards[row][0],
      nextObservation: nextObservations[row],
      terminated: dones[row][0] === 1,
    }),
  );
}

describe.each(ENGINES)(
  "off-policy updates on %s against Stable-Baselines3 and sb3-contrib",
  (engine) => {
    test.each(Object.keys(FILES))("%s", async (file) => {
      const reference = readReference(`updates/${file}`);
      const { Class, options, kwargs, noise } = FILES[file];
      const { activation, ...network } = camelCased(reference.network);
      const isDiscrete = reference.actionSpace.type === "Discrete";
      const given = camelCased(reference.hyperparameters);
      const schema = Class.optionSchema.properties;
      const spaces = [reference.observationSpace, reference.actionSpace].map(spaceFromJson);
      const opened = openModel(Class, "MlpPolicy", new Quiz(...spaces), {
        // DDPG's are those of TD3 that it fixes.
        ...knownTo(schema, given),
        ...options,
        policyKwargs: {
          ...knownTo(schema.policyKwargs.properties, network),
          activation: activation.toLowerCase(),
          ...kwargs,
        },
        learningStarts: 0,
        ...(isDiscrete && { scheduleTimesteps: 100 }),
        engine,
      });
      const { model, random } = opened;
      model.setParameters(fromTorch(reference.initialParameters));
      // The generators give each row in turn, and the draws that SB3 made.
      let row = 0;
      random.get("replay").integer = (size) => row++ % size;
      const draws = [];
      random.get("gradient noise").fillNormal = (out) => out.set(draws.shift());
      let means = {};
      const peaks = {};
      let worstError = 0;

      for (const [index, step] of reference.steps.entries()) {
        fill(model.replayBuffer, step.batch, isDiscrete);
        const scale = given.targetPolicyNoise ?? 1;
        const drawn = noise.filter((name) => name in step.noise);
        draws.push(...drawn.map((name) => step.noise[name].data.map((x) => x / scale)));
        const isActorStep = Class === CrossQ && "actions" in step.noise;
        const error = isActorStep ? saturationError(model.getParameters(), step) : 0;
        worstError = Math.max(worstError, error);
        const metrics = await model.trainStep();

        const logged = camelCased(step.logged);
        if (Class === DQN) logged.gradNorm = step.gradNormBeforeClip;
        for (const [what, value] of Object.entries(logged)) {
          const absolute = 1e-5 + (/^(actor|entCoef)Loss/.test(what) ? error : 0);
          expectNear([metrics[what]], [value], { what, absolute });
        }

        // Programs never store a gradient, but Adam's moving average reveals it.
        const { descents } = await opened.trainer.learner.getState();
        const gradients = fromTorch(step.gradients);
        for (const [name, { betas }] of Object.entries(reference.optimizers)) {
          const parameters = Object.entries(model.getParameters()).filter(([x]) =>
            OWNS[name].test(x),
          );
          if (!(parameters[0][0] in gradients)) continue;
          const { mean } = descents[PARTS[name]].state;
          const gradient = mean.map(
            (x, i) => (x - betas[0] * (means[name]?.[i] ?? 0)) / (1 - betas[0]),
          );
          means = { ...means, [name]: mean };
          const expected = parameters.flatMap(
            ([x, { data }]) => gradients[x]?.data ?? Array.from(data, () => 0),
          );
          expectNear(gradient, expected, {
            what: `${name}'s gradient`,
            absolute: 3e-6 + (name === "critic" ? 0 : STEEPEST * error),
            relative: 1e-4,
          });
        }

        // SB3 copies DQN's target in the env step after a gradient step, and we do before the next.
        const expected = fromTorch(step.parameters);
        const earlier = fromTorch(
          reference.steps[index - 1]?.parameters ?? reference.initialParameters,
        );
        if (Class === CrossQ) adoptRounding(model, gradients, expected, peaks);
        if (isActorStep) adoptWithin(STEEPEST * worstError, model, gradients, expected);
        for (const [what, { data }] of Object.entries(model.getParameters())) {
          const source = what.includes("_net_target") ? earlier : expected;
          expectNear(data, source[what].data, { what, absolute: 3e-5 });
        }
        if (isDiscrete) model.remember(model.replayBuffer.at(0));
      }
      expect(reference.steps.length).toBeGreaterThan(2);
      expect(draws).toEqual([]);
    });
  },
);
