"""Runs Gymnasium envs for steady-rl. Automatic resets, wrappers and checks are done in Node.

A frame holds two little-endian uint32 lengths, then JSON, then the bytes of the arrays that the
JSON points to. A request is a list of [key, command, args], answered by a list of the same length.
"""

import contextlib
import ctypes
import importlib.util
import json
import math
import os
import signal
import struct
import sys
import threading
import traceback

CHANNEL_FD, LIFELINE_FD, TRACE_FD = 3, 4, 5
DTYPES = {"float32", "float64", "int8", "int16", "int32", "uint8", "uint16", "uint32"}
STAND_INS = {"$array", "$number", "$entries"}

try:
    import gymnasium as gym
    import numpy as np
    from gymnasium import spaces
except ImportError as error:
    gym = np = None
    MISSING = (
        f"{sys.executable} cannot import {error.name}. Run: {sys.executable} -m pip install "
        "gymnasium. Or set STEADY_RL_PYTHON to a Python that has it."
    )


def wire_dtype(dtype):
    """The nearest type that JavaScript has an array for."""
    if dtype.name in DTYPES:
        return dtype.name
    return {"bool": "uint8", "float16": "float32"}.get(dtype.name, "float64")


def encode(value, data):
    """Turns a value into JSON, adding its arrays to the bytearray `data`."""
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": json.dumps(value)}
    if isinstance(value, dict):
        items = {str(key): encode(item, data) for key, item in value.items()}
        return items if STAND_INS.isdisjoint(items) else {"$entries": list(items.items())}
    if isinstance(value, (list, tuple, set)):
        return [encode(item, data) for item in value]
    if isinstance(value, np.ndarray) and value.ndim > 0 and value.dtype.kind in "biuf":
        dtype, start = wire_dtype(value.dtype), len(data)
        data += value.astype(dtype, copy=False).tobytes()
        return {"$array": [dtype, start, len(data)]}
    if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind != "f":
        return encode(value.tolist(), data)
    return (
        encode(float(value), data) if isinstance(value, (np.ndarray, np.floating)) else repr(value)
    )


def decode(item, data):
    if "$array" in item:
        dtype, start, end = item["$array"]
        return np.frombuffer(data[start:end], dtype).copy()
    return float(item["$number"]) if "$number" in item else item


def describe(space, is_action=False):
    if isinstance(space, spaces.Box):
        return {
            "type": "Box",
            "shape": space.shape,
            "dtype": wire_dtype(space.dtype),
            "low": space.low.ravel(),
            "high": space.high.ravel(),
            "whole": is_action and space.dtype.kind in "iu",
        }
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": space.n, "start": space.start}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec.ravel()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "n": math.prod(space.shape)}
    if isinstance(space, spaces.Dict):
        parts = {key: describe(part, is_action) for key, part in space.items()}
        return {"type": "Dict", "spaces": parts}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "spaces": [describe(part, is_action) for part in space]}
    raise TypeError(f"{space} is not supported. Wrap the env to give arrays of a fixed size.")


def map_leaves(convert, space, value):
    if isinstance(space, spaces.Dict):
        # Node's keys are all text.
        given = {str(key): item for key, item in value.items()} if hasattr(value, "items") else {}
        if missing := [key for key in space if str(key) not in given]:
            raise ValueError(f"The observation lacks the keys {missing} of its Dict space.")
        return {key: map_leaves(convert, part, given[str(key)]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        if len(value) != len(space):
            raise ValueError(f"The observation has {len(value)} parts, but its space {len(space)}.")
        return tuple(map_leaves(convert, part, item) for part, item in zip(space, value))
    return convert(space, value)


def cast(value, dtype):
    """The nearest values of `dtype`. NumPy alone would cut off fractions, wrap and overflow."""
    given = np.asarray(value)
    if given.dtype == dtype:
        return given
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = given.astype(dtype)
        if (np.isfinite(nearest) == np.isfinite(given)).all():
            return nearest
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        # Halves go up, as in Node. There the largest int64 is a float64, which lies just beyond it.
        whole = [math.floor(x) + (x % 1 >= 0.5) for x in given.ravel().tolist()]
        if all(low <= x <= float(high) for x in whole):
            return np.array([min(x, high) for x in whole], dtype)
    raise ValueError(f"The action {given.tolist()} is beyond what {dtype} can hold.")


# Node's arrays are flat, and its MultiDiscrete spaces start at 0.
def to_action(space, value):
    if isinstance(space, spaces.Discrete):
        return value if type(value) is int else cast(value, space.dtype).item()
    action = cast(value, space.dtype).reshape(space.shape)
    return action + space.start if isinstance(space, spaces.MultiDiscrete) else action


def to_observation(space, value):
    if isinstance(space, spaces.Discrete):
        return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    observation = np.asarray(value)
    if observation.ndim > 1 and observation.shape != space.shape:
        raise ValueError(f"The observation has shape {observation.shape}, not {space.shape}.")
    if isinstance(space, spaces.MultiDiscrete):
        return observation.reshape(space.shape) - space.start
    return observation


def load_class(path, name):
    module_name = os.path.splitext(os.path.basename(path))[0]
    if path not in MODULES:
        sys.path.insert(0, os.path.dirname(path))
        spec = importlib.util.spec_from_file_location(module_name, path)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(module_name, module)
        spec.loader.exec_module(module)
        MODULES[path] = module
    if name:
        return getattr(MODULES[path], name)
    classes = {
        item
        for item in vars(MODULES[path]).values()
        if isinstance(item, type) and item.__module__ == module_name
    }
    found = [
        item for item in classes if issubclass(item, gym.Env) and not issubclass(item, gym.Wrapper)
    ]
    if len(found) != 1:
        raise LookupError(f'{path} has {len(found)} gymnasium.Env classes. Name one in "export".')
    return found[0]


def make(source, kwargs):
    if "path" in source:
        return load_class(source["path"], source.get("export"))(**kwargs)
    if source["id"] not in gym.registry:
        if importlib.util.find_spec("ale_py"):
            importlib.import_module("ale_py")  # This registers the Atari games.
        elif source["id"].startswith("ALE/") or "NoFrameskip" in source["id"]:
            raise ImportError(
                f"Atari games need ale-py. Run: {sys.executable} -m pip install ale-py"
            )
    return gym.make(source["id"], **{"disable_env_checker": True, **kwargs})


class Served:
    """The commands that Node can give one env."""

    def open(self, source, kwargs):
        self.env = env = make(source, kwargs)
        if not isinstance(env, gym.Env):
            raise TypeError(
                f"{type(env).__name__} is not a gymnasium.Env. Derive it from that class, "
                "and not from the Env of the older package gym."
            )
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.masks = (
            env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
        )
        if self.masks is not None and not callable(self.masks):
            raise TypeError("action_masks must be a method that returns the mask, not an array.")
        return {
            "observationSpace": describe(env.observation_space),
            "actionSpace": describe(env.action_space, is_action=True),
            "hasMask": bool(self.masks),
        }

    def result(self, observation, info, has_ended=False):
        result = {
            "observation": map_leaves(to_observation, self.observation_space, observation),
            "info": info,
        }
        if self.masks:
            # An env owes no mask once its episode is over.
            with contextlib.suppress(*([Exception] if has_ended else [])):
                result["mask"] = np.concatenate([np.ravel(part) for part in self.masks()])
        return result

    def reset(self, arguments):
        result = self.env.reset(**arguments)
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError("reset() must return (observation, info), as in Gymnasium.")
        return self.result(*result)

    def step(self, action):
        result = self.env.step(map_leaves(to_action, self.action_space, action))
        if not isinstance(result, (tuple, list)) or len(result) != 5:
            raise TypeError("step() must return (obs, reward, terminated, truncated, info).")
        observation, reward, terminated, truncated, info = result
        return {
            **self.result(observation, info, terminated or truncated),
            "reward": reward if reward is None else float(np.asarray(reward).item()),
            "terminated": bool(terminated),
            "truncated": bool(truncated),
        }

    def render(self):
        bare = self.env.unwrapped
        if bare.render_mode is None and "rgb_array" in bare.metadata.get("render_modes", ()):
            bare.render_mode = "rgb_array"
        frame = self.env.render() if bare.render_mode else None
        return (
            {"height": frame.shape[0], "width": frame.shape[1], "data": frame}
            if isinstance(frame, np.ndarray)
            else None
        )

    def get(self, name):
        return self.env.get_wrapper_attr(name)

    def set(self, name, value):
        self.get(name)  # A typo must fail, not make a new attribute.
        owner = self.env
        while not hasattr(owner, name):
            owner = owner.env
        setattr(owner, name, value)

    def call(self, name, args):
        return self.get(name)(*args)

    def close(self):
        self.env.close()


def answer(key, command, args, data):
    if gym is None:
        return {"error": MISSING, "frames": []}
    try:
        if command == "open":
            if not hasattr(gym.Env, "has_wrapper_attr"):
                raise ImportError(f"Gymnasium {gym.__version__} is too old. Install 1.0 or later.")
            ENVS[key] = Served()
        return {"value": encode(getattr(ENVS[key], command)(*args), data)}
    except Exception as error:
        frames = [
            f"{frame.name} ({frame.filename}:{frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)
        ]
        return {"error": f"{type(error).__name__}: {error}", "frames": frames[::-1]}


def end_with_parent():
    """Ends this process when Node's ends, even if an env is in an endless loop."""

    def watch():
        os.read(LIFELINE_FD, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":  # PR_SET_PDEATHSIG works even while native code holds the GIL.
        ctypes.CDLL(None).prctl(1, int(signal.SIGKILL))


def serve():
    reader, writer = open(CHANNEL_FD, "rb", closefd=False), open(CHANNEL_FD, "wb", closefd=False)
    while len(header := reader.read(8)) == 8:
        text, given = (reader.read(length) for length in struct.unpack("<II", header))
        data = bytearray()
        replies = [
            answer(*call, data)
            for call in json.loads(text, object_hook=lambda item: decode(item, given))
        ]
        text = json.dumps(replies).encode()
        writer.write(struct.pack("<II", len(text), len(data)) + text + data)
        writer.flush()


ENVS, MODULES = {}, {}

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Stopping is Node's decision.
    for descriptor in CHANNEL_FD, LIFELINE_FD, TRACE_FD:
        os.set_inheritable(descriptor, False)
    sys.path[0] = os.getcwd()
    end_with_parent()
    serve()
