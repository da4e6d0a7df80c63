"""Turns steady-rl's algorithms and options into those of Stable-Baselines3."""

import importlib
import re

import torch
from stable_baselines3.common.utils import LinearSchedule

# Options that SB3 lacks. The workloads and presets set them to what SB3 always does.
NOT_IN_SB3 = {"doubleQ", "dueling"}
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}
CONTRIB = {"qrdqn": "QRDQN", "tqc": "TQC", "crossq": "CrossQ", "trpo": "TRPO", "ars": "ARS"}


def algorithm_named(algo):
    """sb3-contrib must be installed beside SB3, or be on PYTHONPATH."""
    library = "sb3_contrib" if algo in CONTRIB else "stable_baselines3"
    return getattr(importlib.import_module(library), CONTRIB.get(algo, algo.upper()))


def as_sb3(options):
    if options.get("type") == "linear":
        return LinearSchedule(options["from"], options["to"], end_fraction=1)
    result = {}
    for name, value in options.items():
        if name == "activation":
            result["activation_fn"] = ACTIVATIONS[value]
        elif name not in NOT_IN_SB3:
            snake_case = re.sub("([A-Z])", r"_\1", name).lower()
            result[snake_case] = as_sb3(value) if isinstance(value, dict) else value
    return result
