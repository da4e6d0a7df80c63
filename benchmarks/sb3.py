"""One measurement of Stable-Baselines3: python sb3.py JOB_AS_JSON. ours.js is its twin."""

import importlib.util
import json
import resource
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_options import algorithm_named, as_sb3

job = json.loads(sys.argv[1])
workload = job.get("workload")
torch.set_num_threads(job.get("threads", 1))


class NoiseFrames(gym.Env):
    """The twin of noise-frames.js."""

    observation_space = gym.spaces.Box(0, 255, (84, 84, 4), np.uint8)
    action_space = gym.spaces.Discrete(6)
    frames = np.random.default_rng(0).integers(0, 256, (16, 84, 84, 4), np.uint8)

    def reset(self, seed=None, options=None):
        self.steps = 0
        return self.frames[0], {}

    def step(self, action):
        self.steps += 1
        return self.frames[self.steps % 16], 0.0, self.steps >= 200, False, {}


def make_model():
    source = NoiseFrames if workload["env"] == "noise-84x84x4" else workload["env"]
    env = make_vec_env(source, n_envs=workload["nEnvs"], seed=job["seed"])
    algorithm = algorithm_named(workload["algo"])
    return algorithm(workload["policy"], env, seed=job["seed"], device="cpu", **as_sb3(workload["options"]))


def steps_per_second(model, timesteps):
    start = time.perf_counter()
    model.learn(timesteps)
    return model.num_timesteps / (time.perf_counter() - start)


def version():
    return {"sb3": sb3.__version__, "torch": torch.__version__, "hasContrib": bool(importlib.util.find_spec("sb3_contrib"))}


def best_threads():
    model = make_model()
    timesteps = max(workload["timesteps"] // 25, 300)
    model.learn(1)
    speeds = {}
    for threads in job["candidates"] * 2:
        torch.set_num_threads(threads)
        speeds[threads] = max(speeds.get(threads, 0), steps_per_second(model, timesteps))
    return {"threads": max(speeds, key=speeds.get)}


def train():
    # Only learn() is timed: the constructor spends its time importing parts of PyTorch.
    model = make_model()
    speed = steps_per_second(model, workload["timesteps"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    if job.get("skipsEvaluation"):
        return {"stepsPerSecond": speed}
    reward, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=16, deterministic=False)
    return {"stepsPerSecond": speed, "peakMebibytes": peak, "meanReward": float(reward)}


def first_update():
    make_model().learn(1)
    return {"seconds": time.time() - job["startedAt"] / 1000}


def save_and_load():
    model = make_model().learn(1)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        for _ in range(job["calls"]):
            model.save(f"{folder}/model")
            type(model).load(f"{folder}/model", device="cpu")
        return {"milliseconds": (time.perf_counter() - start) * 1000 / job["calls"]}


def predict():
    model = make_model()
    observation = np.array([0, 0.1, 0, -0.1], dtype=np.float32)

    def run(calls):
        for _ in range(calls):
            model.predict(observation, deterministic=True)

    run(job["calls"] // 10)
    start = time.perf_counter()
    run(job["calls"])
    return {"microseconds": (time.perf_counter() - start) * 1e6 / job["calls"]}


TASKS = {
    "version": version,
    "bestThreads": best_threads,
    "train": train,
    "firstUpdate": first_update,
    "predict": predict,
    "saveAndLoad": save_and_load,
}

if __name__ == "__main__":
    print(json.dumps(TASKS[job["task"]]()))
