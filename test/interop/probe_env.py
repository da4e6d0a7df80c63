"""A user's own Gymnasium env, with every space and ways to fail."""

import os

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Probe(gym.Env):
    def __init__(self, fault=None):
        self.action_space = self.observation_space = spaces.Dict(
            choice=spaces.Discrete(3, start=-1),
            grid=spaces.Box(-np.inf, np.inf, (2, 3)),
            pair=spaces.Tuple(
                [spaces.MultiDiscrete([2, 3], start=[10, 20]), spaces.MultiBinary([2, 2])]
            ),
            wide=spaces.Box(0, 2**40, (1,), np.int64),
        )
        self.fault = fault
        self.pid = os.getpid()

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {"options": options}

    def step(self, action):
        print("stepping")
        if self.fault == "raise":
            raise ValueError("boom")
        if self.fault == "exit":
            os._exit(7)
        while self.fault == "loop":
            pass
        assert self.action_space.contains(action), action
        info = {
            "nan": np.float32("nan"),
            "flags": np.array([True, False]),
            "text": "é",
            "big": np.int64(2**40),
        }
        return action, np.float32(0.5), np.bool_(False), False, info

    def scale(self, values, factor):
        return values * factor


def masked():
    env = gym.make("CartPole-v1")
    env.unwrapped.action_masks = lambda: np.array([False, True])
    return env


gym.register("Probe-v0", Probe, max_episode_steps=2)
