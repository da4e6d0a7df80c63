"""An env as people write them: all that SB3 accepts, and with `fault` a mistake."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Loose(gym.Env):
    action_space = spaces.Dict({0: spaces.Discrete(2)})
    observation_space = spaces.Dict(
        grid=spaces.MultiDiscrete([[2, 3], [4, 5]], start=[[1, 1], [1, 1]]),
        pair=spaces.Tuple([spaces.Discrete(3)] * 2),
    )

    def __init__(self, fault=None):
        self.fault = fault

    def observe(self):
        pair = (0, 0, 0) if self.fault == "long" else (np.array([1]), 2)
        return {"pair": pair} if self.fault == "key" else {"grid": [1, 2, 3, 4], "pair": pair}

    def reset(self, *, seed=None, options=None):
        self.is_over = False
        return self.observe(), {}

    def step(self, action):
        self.is_over = True
        if self.fault != "none":
            return self.observe(), action[0] == 1, True, False, {"$array": {"$number": np.nan}}

    def action_masks(self):
        assert not self.is_over
        return [False, True]


Alias = Loose


def duck():
    return object()
