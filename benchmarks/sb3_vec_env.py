"""One measurement of Stable-Baselines3's VecEnvs. The job is the first argument."""

import json
import sys
import time

import gymnasium as gym
import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv


class Frames(gym.Env):
    """Cycles through 16 random frames, and ends after 200 steps."""

    observation_space = gym.spaces.Box(0, 255, (84, 84, 4), np.uint8)
    action_space = gym.spaces.Discrete(6)
    frames = np.random.default_rng(0).integers(0, 256, (16, 84, 84, 4), np.uint8)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.frames[0], {}

    def step(self, action):
        self.steps += 1
        return self.frames[self.steps % 16], 0.0, self.steps == 200, False, {}


def steps_per_second(env, seconds):
    actions = np.random.default_rng(0).integers(0, env.action_space.n, (61, env.num_envs))
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        env.step(actions[calls % len(actions)])
        calls += 1
    return calls * env.num_envs / (time.perf_counter() - start)


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    # Forking spares each child the import of PyTorch; it does not change the speed of a step.
    kind, options = (
        (DummyVecEnv, {}) if job["vecEnv"] == "dummy" else (SubprocVecEnv, {"start_method": "fork"})
    )
    source = Frames if job["env"] == "frames" else job["env"].removeprefix("gym:")
    env = make_vec_env(source, job["nEnvs"], seed=0, vec_env_cls=kind, vec_env_kwargs=options)
    env.reset()
    steps_per_second(env, job["seconds"] / 4)
    print(json.dumps({"stepsPerSecond": steps_per_second(env, job["seconds"])}))
    env.close()
