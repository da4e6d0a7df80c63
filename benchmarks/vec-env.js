// The rows for vectorized envs: npm run bench -- vec-env vec-env-frames …
import { availableParallelism } from "node:os";
import { inTurns, runOurs } from "./contestants.js";

const KINDS = ["dummy", "subproc", "thread"];
const WORKER_KINDS = KINDS.slice(1);
const cores = availableParallelism();

const ours =
  (job, { scale }) =>
  () =>
    runOurs({ script: "ours-vec-env.js", task: "step", seconds: scale, ...job });

function line(name, own, peer, extra) {
  return { name, unit: "steps/s", ours: own.stepsPerSecond, peer: peer?.stepsPerSecond, ...extra };
}

/** Our three VecEnvs against SB3's two. Its SubprocVecEnv is the peer of our threads too. */
function againstSb3(settings, label, job, { targets = [], peers = ["dummy", "subproc"] } = {}) {
  const theirs = (vecEnv) => (seed) =>
    settings.peer?.run({ script: "sb3_vec_env.py", seconds: settings.scale, vecEnv, seed, ...job });
  const results = inTurns(
    settings.repeats,
    ...KINDS.map((vecEnv) => ours({ ...job, vecEnv }, settings)),
    ...peers.map(theirs),
  );
  const [dummy, subproc] = results.slice(KINDS.length);
  return KINDS.map((kind, i) =>
    line(`${kind}, ${label}`, results[i], i === 0 ? dummy : subproc, { target: targets[i] }),
  );
}

const cartPoles = (nEnvs) => ({ env: "CartPole-v1", nEnvs });

/** An env that computes for 1 ms on this machine. */
function computing() {
  const trial = 10_000;
  const { stepsPerSecond } = ours({ task: "bare", rounds: trial }, { scale: 0.2 })();
  return {
    env: "computing",
    nEnvs: 4 * cores,
    rounds: Math.round((trial * stepsPerSecond) / 1000),
  };
}

export const vecEnvRows = {
  "vec-env": (settings) => againstSb3(settings, "8 envs", cartPoles(8), { targets: [20, 5, 20] }),
  "vec-env-1": (settings) => againstSb3(settings, "1 env", cartPoles(1)),
  // SB3 would start 1,024 processes.
  "vec-env-1024": (settings) =>
    againstSb3(settings, "1,024 envs", cartPoles(1024), { peers: ["dummy"] }),
  "vec-env-frames": (settings) => againstSb3(settings, "frames", { env: "frames", nEnvs: 8 }),

  "vec-env-computing"({ repeats, scale }) {
    // At 250 steps a second, V8 takes some four seconds to optimize the code around a step.
    const settings = { repeats, scale: 5 * scale };
    const job = computing();
    const [busy, dummy, ...results] = inTurns(
      settings.repeats,
      ours({ ...job, task: "busy", nWorkers: cores }, settings),
      ...KINDS.map((vecEnv) => ours({ ...job, vecEnv }, settings)),
    );
    return WORKER_KINDS.map((kind, i) => {
      const gain = (results[i].stepsPerSecond / dummy.stepsPerSecond).toFixed(2);
      const note = `against ${cores} busy processes; ${gain}× our DummyVecEnv`;
      return line(`${kind}, 1 ms env`, results[i], busy, { target: 0.9, note });
    });
  },

  "vec-env-crowded"(settings) {
    const jobs = { CartPole: cartPoles(4 * cores), "1 ms env": computing() };
    return Object.entries(jobs).flatMap(([label, job]) =>
      WORKER_KINDS.map((vecEnv) => {
        const run = (nWorkers) => ours({ ...job, vecEnv, nWorkers }, settings);
        const [crowded, usual] = inTurns(settings.repeats, run(4 * cores), run(cores));
        const note = `${4 * cores} workers against our ${cores}`;
        return line(`${vecEnv}, ${label}`, crowded, usual, { note });
      }),
    );
  },

  "vec-env-idle": (settings) =>
    (process.platform === "linux" ? WORKER_KINDS : []).map((vecEnv) => {
      const [idle] = inTurns(
        settings.repeats,
        ours({ ...cartPoles(8), task: "idle", vecEnv }, settings),
      );
      return { name: `${vecEnv}, idle`, unit: "% CPU", ours: idle.percent };
    }),
};
