import { contribRows } from "./contrib.js";
import { lstmRows } from "./lstm.js";
import { inTurns, runJax, runOurs, runReleased, runRltools } from "./contestants.js";
import { vecEnvRows } from "./vec-env.js";
import { MODES, WORKLOADS } from "./workloads.js";

/**
 * The rows of the table, by name. Each takes `{ peer, released, rltools, modes, repeats, scale, peaks }`,
 * without the peers that are left out, and gives its lines:
 * `{ name, unit, ours, peer, target, lowerIsBetter, note }`.
 */
export const ROWS = {};

/** Gives one job to SB3 at its best thread count, to the release, and to us once for each of `variants`. */
function race({ peer, released, repeats }, job, ...variants) {
  const threads = peer?.bestThreads(job.workload);
  const [theirs, before, ...ours] = inTurns(
    repeats,
    (seed) => peer?.run({ ...job, seed, threads }),
    (seed) => released && runReleased(released, { ...job, ...variants[0], options: {}, seed }),
    ...variants.map((variant) => (seed) => runOurs({ ...job, ...variant, seed })),
  );
  return { ours, peer: theirs, released: before, threads };
}

/** Only what defines the work, so that SB3's saved results outlive a change of target. */
function scaled(name, scale) {
  const { algo, policy, env, nEnvs, timesteps, options } = WORKLOADS[name];
  return { algo, policy, env, nEnvs, timesteps: Math.ceil(timesteps * scale), options };
}

function training(name, settings) {
  const { modes, scale, peaks } = settings;
  const { target, learnedAt, inSb3 = true } = WORKLOADS[name];
  const job = { task: "train", workload: scaled(name, scale) };
  const { ours, peer, released, threads } = race(
    inSb3 ? settings : { ...settings, peer: undefined },
    job,
    ...modes.map((mode) => ({ options: MODES[mode] })),
  );
  const { perStep } = runOurs({
    ...job,
    task: "operations",
    seed: 0,
  });

  // The steps before learning starts do next to no arithmetic.
  const learning = 1 - (job.workload.options.learningStarts ?? 0) / job.workload.timesteps;

  const speeds = modes.map((mode, i) => {
    const { stepsPerSecond, meanReward } = ours[i];
    const share = (stepsPerSecond * learning * perStep) / 1e9 / peaks[mode];
    const notes = [`${Math.round(100 * share)}% of peak`, `reward ${Math.round(meanReward)}`];
    if (peer) notes.push(`SB3's ${Math.round(peer.meanReward)}, on ${threads} thread(s)`);
    // Where SB3 is under the bar too on these seeds, doing as well as it counts.
    const bar = Math.min(learnedAt, peer?.meanReward ?? Infinity);
    const failed = scale >= 1 && learnedAt !== null && !(meanReward >= bar);
    if (failed) notes.push(`DID NOT LEARN: needs ${Math.round(bar)}`);
    const figures = { ours: stepsPerSecond, peer: peer?.stepsPerSecond };
    return {
      name: `${name}, ${mode}`,
      unit: "steps/s",
      ...figures,
      failed,
      note: notes.join("; "),
    };
  });
  const against = (mode, label, goal) => ({
    name: `${name}, ${label}`,
    unit: "steps/s",
    ours: ours[modes.indexOf(mode)].stepsPerSecond,
    peer: released.stepsPerSecond,
    target: goal,
    note: `${mode} against the release`,
  });
  if (released && modes.includes("plain")) speeds.push(against("plain", "release", target));
  if (released && modes.includes("wasm")) speeds.push(against("wasm", "old wasm"));
  speeds.push(...againstRltools(name, settings));
  if (name !== "ppo-small") return speeds;

  const most = Math.max(...ours.map(({ peakMebibytes }) => peakMebibytes));
  const figures = { ours: most, peer: peer?.peakMebibytes, lowerIsBetter: true, target: 2 };
  return [
    ...speeds,
    { name: "peak memory", unit: "MiB", ...figures, note: "the most of any mode" },
  ];
}

/** RLtools has nothing to compile, so its speed does not depend on the length of its run. */
function againstRltools(name, { rltools, repeats, scale }) {
  const { program, longer } = WORKLOADS[name].rltools ?? {};
  if (!rltools[program]) return [];
  const [theirs, ours] = inTurns(
    repeats,
    () => runRltools(rltools[program], WORKLOADS[name].timesteps),
    (seed) => runOurs({ task: "train", workload: scaled(name, scale * longer), seed }),
  );
  const figures = { ours: ours.stepsPerSecond, peer: theirs.stepsPerSecond, target: 2 };
  const note = `plain, for ${longer} × the steps; reward ${Math.round(ours.meanReward)}`;
  return [{ name: `${name}, RLtools`, unit: "steps/s", ...figures, note }];
}

for (const name of Object.keys(WORKLOADS)) ROWS[name] = (settings) => training(name, settings);
Object.assign(ROWS, contribRows);

/** Our defaults against a PPO whose envs and updates are all one compiled JAX loop. */
ROWS.jax = ({ peer, repeats, scale }) =>
  ["ppo-small", "ppo-medium", "ppo-wide"].map((name) => {
    const job = { task: "train", workload: scaled(name, scale) };
    const [ours, jax] = inTurns(
      repeats,
      (seed) => runOurs({ ...job, seed }),
      (seed) => peer && runJax({ ...job, seed }),
    );
    const note = jax && `against whole-loop JAX, whose reward is ${Math.round(jax.meanReward)}`;
    return {
      name: `${name}, JAX`,
      unit: "steps/s",
      ours: ours.stepsPerSecond,
      peer: jax?.stepsPerSecond,
      note,
    };
  });

/** The line for a race's time, which its results hold under `key`. */
function timeLine(name, key, unit, { ours, peer, released }) {
  const note = released && `the release takes ${released[key].toPrecision(3)} ${unit}`;
  return { name, unit, ours: ours[0][key], peer: peer?.[key], lowerIsBetter: true, note };
}

ROWS["save-load"] = (settings) =>
  ["ppo-small", "ppo-large"].map((name) => {
    const job = { task: "saveAndLoad", workload: scaled(name, settings.scale), calls: 20 };
    return timeLine(`save-load, ${name}`, "milliseconds", "ms", race(settings, job, {}));
  });

ROWS.predict = (settings) => {
  const job = { task: "predict", workload: scaled("ppo-small", settings.scale), calls: 5000 };
  return [timeLine("predict", "microseconds", "µs", race(settings, job, { calls: 300_000 }))];
};

ROWS["start-up"] = (settings) => {
  const workload = scaled("ppo-small", settings.scale);
  return [
    timeLine("start-up", "seconds", "s", race(settings, { task: "firstUpdate", workload }, {})),
  ];
};

// ppo-small spends most of its time in updates and a2c the least, so they bound the cost.
ROWS.callback = ({ repeats, scale }) =>
  ["ppo-small", "a2c"].map((name) => {
    const run = (task) => (seed) =>
      runOurs({ task, workload: scaled(name, scale), options: MODES.plain, seed });
    const [watched, plain] = inTurns(repeats, run("trainWatched"), run("train"));
    return {
      name: `callback, ${name}`,
      unit: "steps/s",
      ours: watched.stepsPerSecond,
      peer: plain.stepsPerSecond,
      target: 0.9,
      note: "with a callback and TensorBoard, against ours without",
    };
  });

ROWS["long-run"] = ({ scale }) => {
  const timesteps = Math.ceil(10_000_000 * scale);
  const workload = { ...scaled("ppo-small", scale), timesteps };
  const { early, late } = runOurs({ task: "longRun", workload, options: MODES.plain, seed: 0 });
  const note = `peak after ${timesteps.toLocaleString("en")} steps, against ours after a tenth`;
  const figures = { ours: late, peer: early, lowerIsBetter: true };
  return [{ name: "long-run memory", unit: "MiB", ...figures, target: 0.95, note }];
};

Object.assign(ROWS, lstmRows, vecEnvRows);
