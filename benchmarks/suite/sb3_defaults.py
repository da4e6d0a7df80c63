"""Trains Stable-Baselines3's PPO with its defaults on a task, and scores it: sb3_defaults.py JOB_AS_JSON.

Its clock is this process's CPU time, less all that goes to reaching an env in Node. So neither the
bridge nor such an env costs it any of its time.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv


def space_of(described):
    if described["type"] == "Box":
        return spaces.Box(*(np.float32([float(x) for x in described[end]]) for end in ("low", "high")))
    if described["type"] == "Dict":
        return spaces.Dict({key: space_of(part) for key, part in described["parts"]})
    return getattr(spaces, described["type"])(described["n"])


def array_of(space, values):
    if isinstance(space, spaces.Dict):
        return {key: array_of(part, [value[key] for value in values]) for key, part in space.items()}
    return np.array(values, space.dtype)


class NodeVecEnv(VecEnv):
    """The envs of serve-env.js."""

    def __init__(self, job, copies):
        command = [job["node"], Path(__file__).with_name("serve-env.js"), job["task"], str(copies)]
        self.node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.seconds = 0
        super().__init__(copies, *map(space_of, json.loads(self.node.stdout.readline())))

    def ask(self, **message):
        print(json.dumps(message), file=self.node.stdin, flush=True)
        return json.loads(self.node.stdout.readline())

    def reset(self):
        return array_of(self.observation_space, self.ask(seed=self._seeds[0]))

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        start = time.process_time()
        observations, rewards, terminated, dones, finals = self.ask(actions=self.actions.tolist())
        infos = [{} for _ in dones]
        for index in np.flatnonzero(dones):
            final = array_of(self.observation_space, [finals[index]])
            infos[index] = {
                "terminal_observation": {k: v[0] for k, v in final.items()} if isinstance(final, dict) else final[0],
                "TimeLimit.truncated": not terminated[index],
            }
        result = array_of(self.observation_space, observations), np.float32(rewards), np.array(dones), infos
        self.seconds += time.process_time() - start
        return result

    def close(self):
        self.node.communicate()

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


def make_envs(job, copies, seed):
    in_python = job["task"].startswith("gym:")
    env = make_vec_env(job["task"].removeprefix("gym:"), copies) if in_python else NodeVecEnv(job, copies)
    env.seed(seed)
    return env


def run(job):
    env = make_envs(job, 1, job["seed"])
    if isinstance(env.action_space, spaces.Dict):
        return {"refusal": "no Dict actions"}
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    model = sb3.PPO(policy, env, seed=job["seed"], device="cpu")
    start = time.process_time()
    model.learn(10**12, lambda *_: time.process_time() - start - getattr(env, "seconds", 0) < job["seconds"])
    scoring = job["scoring"]
    score, _ = evaluate_policy(model, make_envs(job, scoring["episodes"], scoring["seed"]), scoring["episodes"], warn=False)
    return {"score": float(score), "timesteps": model.num_timesteps, "bridgeSeconds": getattr(env, "seconds", 0)}


torch.set_num_threads(1)
print(json.dumps({"version": sb3.__version__, **run(json.loads(sys.argv[1]))}))
