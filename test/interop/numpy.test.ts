import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  ExpertDataset,
  PPO2,
  VecFrameStack,
  evaluatePolicy,
  makeVecEnv,
  recordExpert,
} from "steady-rl";
import { expect, test } from "vitest";
import { temporaryFolder } from "../support/temporary-folder.js";

function python(script: string, cwd: string): string {
  const program = process.env.STEADY_RL_PYTHON;
  if (!program) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  return execFileSync(program, ["-c", `import numpy as np\n${script}`], { encoding: "utf8", cwd });
}

/** The arrays that Stable-Baselines 2 records, from Gymnasium's CartPole. */
const RECORD = `
import gymnasium
env = gymnasium.make("CartPole-v1")
obs, stacks, actions, starts = [], [], [], []
for seed in range(20):
    (x, _), before, done = env.reset(seed=seed), np.zeros(4), False
    while not done:
        starts.append(not before.any())
        obs.append(x)
        stacks.append(np.concatenate([before, x]))
        actions.append([int(x @ [0.1, 0.3, 3, 1] > 0)])
        before = x
        x, _, terminated, truncated, _ = env.step(actions[-1][0])
        done = terminated or truncated
rest = dict(actions=actions, rewards=np.ones(len(obs)), episode_starts=starts, episode_returns=np.full(20, 500.0))
np.savez("plain", obs=obs, **rest)
np.savez_compressed("compressed", obs=obs, **rest)
np.savez("stacked", obs=stacks, **rest)`;

test("an expert recorded in Python is cloned", async () => {
  const folder = temporaryFolder();
  python(RECORD, folder);
  const load = (name) => ExpertDataset.load(join(folder, name));
  expect((await load("compressed")).steps).toEqual((await load("plain")).steps);
  for (const name of ["plain", "stacked"]) {
    const env = await makeVecEnv("CartPole-v1", { nEnvs: 4, seed: 100 });
    const model = new PPO2("MlpPolicy", name === "plain" ? env : new VecFrameStack(env, 2), {
      seed: 0,
    });
    await model.pretrain(await load(name));
    expect((await evaluatePolicy(model, env)).meanReward).toBeGreaterThanOrEqual(475);
  }
});

test("every type of number is read, in either order of bytes and axes", async () => {
  const folder = temporaryFolder();
  const codes = ["u1", "i1", "<u2", ">i2", ">u4", "<i4", "<u8", ">i8", "<f2", ">f2", ">f4", "<f8"];
  python(
    `for i, code in enumerate(${JSON.stringify(codes)}):
    obs = np.arange(24).reshape(2, 3, 4).astype(code)
    np.savez(str(i), obs=np.asfortranarray(obs) if i % 2 else obs, actions=[-1, 2], episode_starts=[True, False])`,
    folder,
  );
  for (const i of codes.keys()) {
    const { observations, actions } = await ExpertDataset.load(join(folder, String(i)));
    expect([...observations.columns[0]], codes[i]).toEqual([...Array(24).keys()]);
    expect([...actions]).toEqual([-1, 2]);
  }
});

test("frames that compress very well are read", async () => {
  const folder = temporaryFolder();
  const arrays = `obs=np.zeros((2500, 84, 84, 4), "u1"), actions=np.zeros(2500, int)`;
  python(`np.savez_compressed("dark", ${arrays}, episode_starts=np.arange(2500) == 0)`, folder);
  expect((await ExpertDataset.load(join(folder, "dark"))).size).toBe(2500);
});

test("a pickle is refused and never run, and one under another name is passed over", async () => {
  const folder = temporaryFolder();
  python(
    `class Marker:
    def __reduce__(self): return open, (${JSON.stringify(join(folder, "ran"))}, "w")
rest = dict(actions=[0], episode_starts=[True])
np.savez("pickled", obs=np.array([Marker()]), **rest)
np.savez("beside", obs=[[0.5]], notes=np.array([Marker()]), **rest)
np.savez("paths", obs=["recorded_images/0.jpg"], **rest)`,
    folder,
  );
  await expect(ExpertDataset.load(join(folder, "pickled"))).rejects.toThrow(
    "pickled Python objects",
  );
  await expect(ExpertDataset.load(join(folder, "paths"))).rejects.toThrow("paths of image files");
  expect((await ExpertDataset.load(join(folder, "beside"))).size).toBe(1);
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("NumPy reads what is saved", async () => {
  const folder = temporaryFolder();
  const dataset = await recordExpert(() => 1, "CartPole-v1", { nEpisodes: 2, seed: 0 });
  await dataset.save(join(folder, "ours"));
  const script = `import json
file = np.load("ours.npz")
print(json.dumps({key: file[key].tolist() for key in file if key != "spaces.json"}))`;
  const steps = [...dataset.transitions()];
  expect(JSON.parse(python(script, folder))).toEqual({
    obs: steps.map(({ observation }) => [...observation]),
    actions: steps.map(() => 1),
    rewards: steps.map(() => 1),
    episode_starts: steps.map((_, i) => i === 0 || steps[i - 1].terminated),
    episode_returns: dataset.episodeLengths,
    final_obs: steps.filter((step) => step.terminated).map((step) => [...step.nextObservation]),
    terminated: [true, true],
  });
});
