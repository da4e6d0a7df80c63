"""An env of random pictures in any layout."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Pictures(gym.Env):
    """`shapes` is one shape, or a dict of them. Those named in `floats` are from 0 to 1."""

    def __init__(self, shapes, floats=()):
        def box(key, shape):
            is_bytes = len(shape) == 3 and key not in floats
            return spaces.Box(0, 255, shape, np.uint8) if is_bytes else spaces.Box(0, 1, shape)

        self.observation_space = (
            spaces.Dict({key: box(key, shape) for key, shape in shapes.items()})
            if isinstance(shapes, dict)
            else box("", shapes)
        )
        self.action_space = spaces.Box(-9, 9, (2,))
        self.boxes = dict(getattr(self.observation_space, "spaces", {"": self.observation_space}))

    def observe(self):
        parts = {
            key: (self.np_random.random(box.shape) * box.high).astype(box.dtype)
            for key, box in self.boxes.items()
        }
        return parts.get("", parts)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), 1.0, False, self.steps == 5, {}
