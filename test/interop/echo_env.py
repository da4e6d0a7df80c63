"""An env that reports the actions it was given."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Echo(gym.Env):
    def __init__(self, dtype, low=-5, high=5, nested=False):
        box = spaces.Box(low, high, (3,), np.dtype(dtype).type)
        self.action_space = spaces.Dict(pair=spaces.Tuple([box])) if nested else box
        self.observation_space = spaces.Box(0, 1, (1,))
        self.last = None

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.last = [str(x) for x in (action["pair"][0] if isinstance(action, dict) else action)]
        return np.zeros(1, np.float32), 0.0, False, False, {}
